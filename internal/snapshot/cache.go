package snapshot

import (
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"io/fs"
	"os"
	"time"
)

// saveAfter is how many files are read before the cache on disk is renewed. An
// old one is never wrong, since every entry is checked against its stamp.
const saveAfter = 200

// cache spares reading the folders and files that have not changed.
type cache struct {
	// Epoch changes when objects are pruned, which voids the hashes in Top.
	Epoch   string
	Top     *folder
	unsaved int
}

type folder struct {
	Stamp   stamp
	Rules   hash // of the ignore rules that Entries were judged by
	Entries []entry
	Hash    hash // of the tree that was last stored for it
}

type entry struct {
	Name    string
	Ignored bool // by a pattern, or by lying in an ignored folder
	Tracked bool // known only of the ignored
	Stamp   stamp
	Hash    hash
	Folder  *folder
	mode    uint32 // in the snapshot under way; zero if it has vanished
}

// stamp changes whenever a file does.
type stamp struct {
	Mode              uint32
	Size              int64
	Inode             uint64
	Modified, Changed int64
}

// trusted returns the stamp, or none if it is so new that another write could
// fall in the same tick of the file system's clock.
func (s stamp) trusted(now time.Time) stamp {
	tick := 50 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	if s.Changed > now.Add(-tick).UnixNano() {
		return stamp{}
	}
	return s
}

// modeOf returns the mode that a tree records.
func modeOf(mode fs.FileMode) uint32 {
	switch mode.Type() {
	case 0:
		return modeFile | uint32(mode.Perm())
	case fs.ModeDir:
		return modeDir
	case fs.ModeSymlink:
		return modeLink
	}
	return modeOmitted
}

func (s *Store) newEpoch() error { return s.write("epoch", []byte(rand.Text())) }

func (s *Store) loadCache() {
	epoch, _ := os.ReadFile(s.path("epoch"))
	if s.cache.Top != nil && s.cache.Epoch == string(epoch) {
		return
	}
	s.cache = cache{}
	saved, _ := os.ReadFile(s.path("cache"))
	if gob.NewDecoder(bytes.NewReader(saved)).Decode(&s.cache) != nil || s.cache.Epoch != string(epoch) || s.cache.Top == nil {
		s.cache = cache{Epoch: string(epoch), Top: &folder{}}
	}
}

func (s *Store) saveCache(read int) {
	if s.cache.unsaved += read; s.cache.unsaved < saveAfter {
		return
	}
	var saved bytes.Buffer
	if gob.NewEncoder(&saved).Encode(s.cache) == nil && s.write("cache", saved.Bytes()) == nil {
		s.cache.unsaved = 0
	}
}
