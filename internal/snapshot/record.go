package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// readFlags do not wait for the writer of a pipe that has taken a file's place.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

// record stores the unread files and then the trees, and returns the top one's name.
func (s *Store) record(ctx context.Context, root *os.Root, top *folder, files []unread) (string, error) {
	workers, running := errgroup.WithContext(ctx)
	workers.SetLimit(workerCount())
	for _, file := range files {
		if running.Err() != nil {
			break
		}
		workers.Go(func() error { return s.recordFile(root, file) })
	}
	if err := errors.Join(workers.Wait(), ctx.Err()); err != nil {
		return "", err
	}
	err := s.recordFolder(top)
	return top.Hash.String(), err
}

func (s *Store) recordFile(root *os.Root, file unread) error {
	e := file.entry
	data, mode, err := readFile(root, file.path, s.limits.file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		e.mode = 0
	case err != nil:
		e.mode = modeOmitted
	default:
		h, err := s.put("blob", data)
		if err != nil {
			return err
		}
		e.mode, e.Hash, e.Stamp = mode, h, file.stamp
	}
	return nil
}

func (s *Store) recordFolder(f *folder) (err error) {
	items := make([]item, 0, len(f.Entries))
	for i := range f.Entries {
		switch e := &f.Entries[i]; e.mode {
		case 0:
		case modeOmitted:
			items = append(items, item{e.Name, e.mode, hash{1}}) // git refuses the zero hash
		case modeDir:
			if err := s.recordFolder(e.Folder); err != nil {
				return err
			}
			items = append(items, item{e.Name, e.mode, e.Folder.Hash})
		default:
			items = append(items, item{e.Name, e.mode, e.Hash})
		}
	}
	if data := encodeTree(items); hashOf("tree", data) != f.Hash {
		f.Hash, err = s.put("tree", data)
	}
	return err
}

// readFile returns a file's content or a link's target, and its mode.
func readFile(root *os.Root, name string, limit int64) ([]byte, uint32, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return nil, 0, err
	}
	mode := modeOf(info.Mode())
	if mode == modeLink {
		target, err := root.Readlink(name)
		return []byte(target), mode, err
	}
	if mode&modeKind != modeFile || info.Size() > limit {
		return nil, mode, fmt.Errorf("%s is not a file that can be saved", name)
	}
	file, err := root.OpenFile(name, readFlags, 0)
	if err != nil {
		return nil, mode, err
	}
	defer file.Close()
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err = data.ReadFrom(io.LimitReader(file, limit+1)); int64(data.Len()) > limit {
		err = fmt.Errorf("%s has grown too large to be saved", name)
	}
	return data.Bytes(), mode, err
}
