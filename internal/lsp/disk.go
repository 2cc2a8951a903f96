package lsp

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFile = 4 << 20

// walk visits a folder's own source files, shallow ones first, until visit
// returns false or it has seen limit entries. Generated code that git ignores counts too.
func walk(dir string, limit int, visit func(file string, entry fs.DirEntry) bool) {
	for queue := []string{"."}; len(queue) > 0 && limit > 0; queue = queue[1:] {
		entries, _ := os.ReadDir(filepath.Join(dir, queue[0])) // what cannot be read is passed over
		limit -= len(entries)
		for _, entry := range entries {
			switch name := entry.Name(); {
			case name[0] == '.', name == "node_modules", name == "__pycache__", name == "venv", name == "target" && queue[0] == ".":
			case entry.IsDir():
				queue = append(queue, path.Join(queue[0], name))
			case entry.Type().IsRegular() && !visit(path.Join(queue[0], name), entry):
				return
			}
		}
	}
}

type stamp struct{ size, modified int64 }

// stamps describes the files that a language's server follows.
func stamps(dir string, l language) map[string]stamp {
	const limit = 200_000
	all := map[string]stamp{}
	walk(dir, limit, func(file string, entry fs.DirEntry) bool {
		if l.follows(file) {
			if info, err := entry.Info(); err == nil {
				all[file] = stamp{info.Size(), info.ModTime().UnixNano()}
			}
		}
		return true
	})
	return all
}

// readText returns a file of the folder as its server is given it.
func readText(dir, file string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	info, err := root.Stat(file)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a file")
	case info.Size() > maxFile:
		return "", fmt.Errorf("it is over the limit of %d MB", maxFile>>20)
	}
	data, err := root.ReadFile(file)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("it is a binary file")
	}
	return string(data), err
}

// Lines returns the lines of a file of the folder, which positions count from.
func (m *Manager) Lines(file string) ([]string, error) {
	text, err := readText(m.dir, file)
	if err != nil {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n"), nil
}
