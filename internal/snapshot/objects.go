package snapshot

import (
	"bytes"
	"compress/zlib"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// ErrPruned says that the store no longer holds what was asked for.
var ErrPruned = errors.New("The saved copy is gone: old snapshots are pruned.")

// The kinds of tree entries, as git numbers them.
const (
	modeKind = 0o170000
	modeDir  = 0o040000
	modeFile = 0o100000
	modeLink = 0o120000
	// modeOmitted marks what exists but was not recorded, so that it is never
	// taken for made or deleted. It is git's mode for an entry without an object.
	modeOmitted = 0o160000
)

type hash [sha256.Size]byte

func (h hash) String() string { return hex.EncodeToString(h[:]) }

func parseHash(text string) (hash, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != sha256.Size {
		return hash{}, fmt.Errorf("%.80q names nothing in the snapshot store.", text)
	}
	return hash(raw), nil
}

func (h hash) file() string {
	name := h.String()
	return "objects/" + name[:2] + "/" + name[2:]
}

func header(kind string, data []byte) []byte { return fmt.Appendf(nil, "%s %d\x00", kind, len(data)) }

func hashOf(kind string, data []byte) hash {
	sum := sha256.New()
	sum.Write(header(kind, data))
	sum.Write(data)
	return hash(sum.Sum(nil))
}

var compressors = sync.Pool{New: func() any {
	writer, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return writer
}}

// put stores an object unless it is there.
func (s *Store) put(kind string, data []byte) (hash, error) {
	h := hashOf(kind, data)
	// A power cut can leave an empty file behind.
	if info, err := os.Stat(s.path(h.file())); err == nil && info.Size() > 0 {
		return h, nil
	}
	var packed bytes.Buffer
	writer := compressors.Get().(*zlib.Writer)
	writer.Reset(&packed)
	_, _ = writer.Write(header(kind, data)) // a buffer takes everything
	_, _ = writer.Write(data)
	_ = writer.Close()
	compressors.Put(writer)
	if err := s.write(h.file(), packed.Bytes()); err != nil {
		return hash{}, fmt.Errorf("The snapshot cannot be saved: %w", err)
	}
	return h, nil
}

func (s *Store) get(h hash) ([]byte, error) {
	packed, err := os.ReadFile(s.path(h.file()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrPruned
	} else if err != nil {
		return nil, err
	}
	var object []byte
	if reader, err := zlib.NewReader(bytes.NewReader(packed)); err == nil {
		object, _ = io.ReadAll(reader) // the hash tells
	}
	if sha256.Sum256(object) != h {
		return nil, fmt.Errorf("The saved copy %.12s is damaged.", h)
	}
	_, data, _ := bytes.Cut(object, []byte{0})
	return data, nil
}

// content returns what a version holds: a link's target, or nothing for no file.
func (s *Store) content(version Version) ([]byte, error) {
	if version == (Version{}) {
		return nil, nil
	}
	h, err := parseHash(version.Hash)
	if err != nil {
		return nil, err
	}
	return s.get(h)
}

// item is an entry of a tree object.
type item struct {
	name string
	mode uint32
	hash hash
}

// encodeTree sorts the items as git does: a folder as if its name ended in a slash.
func encodeTree(items []item) []byte {
	key := func(it item) string {
		if it.mode == modeDir {
			return it.name + "/"
		}
		return it.name
	}
	slices.SortFunc(items, func(a, b item) int { return strings.Compare(key(a), key(b)) })
	data := make([]byte, 0, 64*len(items))
	for _, it := range items {
		data = append(strconv.AppendUint(data, uint64(it.mode), 8), ' ')
		data = append(append(append(data, it.name...), 0), it.hash[:]...)
	}
	return data
}

// tree reads a tree object by name. The zero hash is an empty one.
func (s *Store) tree(h hash) (map[string]item, error) {
	items := map[string]item{}
	if h == (hash{}) {
		return items, nil
	}
	data, err := s.get(h)
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		digits, name, _ := strings.Cut(string(head), " ")
		mode, err := strconv.ParseUint(digits, 8, 32)
		if err != nil || len(rest) < sha256.Size {
			return nil, fmt.Errorf("%.12s is not a snapshot.", h)
		}
		items[name], data = item{name, uint32(mode), hash(rest)}, rest[sha256.Size:]
	}
	return items, err
}
