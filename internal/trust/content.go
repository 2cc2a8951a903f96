package trust

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"deepagent/internal/config"
)

// content is a settings file at one moment.
type content struct {
	Data    []byte `json:"data,omitempty"`
	Missing bool   `json:"missing,omitempty"`
	Fault   string `json:"fault,omitempty"` // why it cannot be read
	Link    string `json:"link,omitempty"`  // as written, if it is a link
	// Target is the file with all links resolved. A link to the same bytes is
	// still a change, since its target can be edited under a harmless name.
	Target string      `json:"target"`
	Mode   fs.FileMode `json:"mode,omitempty"`
}

func contentOf(path string) content {
	c := content{Target: config.RealPath(path)}
	c.Link, _ = os.Readlink(path)
	data, err := config.ReadBytes(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, config.ErrFolder) && isDotenv(path): // Python's virtual environment
		c.Missing = true
	case err != nil:
		c.Fault = err.Error()
	default:
		c.Data = data
	}
	if info, err := os.Stat(path); err == nil {
		c.Mode = info.Mode().Perm()
	}
	return c
}

func isDotenv(path string) bool { return filepath.Base(path) == ".env" }

func (c content) equal(other content) bool {
	return bytes.Equal(c.Data, other.Data) && c.Missing == other.Missing && c.Fault == other.Fault && c.Target == other.Target
}

func (c content) read() ([]byte, error) {
	switch {
	case c.Missing:
		return nil, fs.ErrNotExist
	case c.Fault != "":
		return nil, errors.New(c.Fault)
	}
	return c.Data, nil
}

// restore makes path as it was. It never writes through a link that a command made.
func (c content) restore(path string) error {
	if c.Fault != "" {
		return fmt.Errorf("there is no copy, because %s", c.Fault)
	}
	if dir := filepath.Dir(c.Target); config.RealPath(dir) != dir {
		return fmt.Errorf("%s has become a link", dir)
	}
	if c.Link != "" {
		if err := errors.Join(remove(path), os.Symlink(c.Link, path)); err != nil {
			return err
		}
	}
	if c.equal(contentOf(path)) {
		return nil
	}
	if info, err := os.Lstat(c.Target); c.Missing || err == nil && !info.Mode().IsRegular() {
		if err := remove(c.Target); err != nil || c.Missing {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(c.Target), 0o777); err != nil {
		return err
	}
	if err := atomic.WriteFile(c.Target, bytes.NewReader(c.Data)); err != nil {
		return err
	}
	return os.Chmod(c.Target, c.Mode)
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
