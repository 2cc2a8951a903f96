package trust

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"deepagent/internal/config"
)

// tracked reports whether a repository around path holds it, or anything under
// it. It reads the index itself, because git would run commands that the
// repository's own config names. An index that cannot be read counts as yes.
func tracked(path string) bool {
	dir, name := config.RealPath(filepath.Dir(path)), filepath.Base(path)
	for {
		if gitDir, err := gitDirOf(dir); err == nil && inIndex(gitDir, name) || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
		dir, name = filepath.Dir(dir), filepath.Base(dir)+"/"+name
	}
}

// gitDirOf follows the .git file of a worktree or a submodule.
func gitDirOf(dir string) (string, error) {
	dotGit := filepath.Join(dir, ".git")
	text, err := config.ReadText(dotGit)
	if errors.Is(err, config.ErrFolder) {
		return dotGit, nil
	}
	target := strings.TrimSpace(strings.TrimPrefix(text, "gitdir:"))
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return target, err
}

func inIndex(gitDir, name string) bool {
	shared, _ := os.ReadDir(gitDir) // a split index keeps most entries in other files
	for _, file := range shared {
		if file.Name() != "index" && !strings.HasPrefix(file.Name(), "sharedindex.") {
			continue
		}
		path := filepath.Join(gitDir, file.Name())
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return true
		}
		index, err := os.ReadFile(path)
		if err != nil || lists(index, name) {
			return true
		}
	}
	return false
}

// lists tries both sizes of object id, which the index itself does not state.
func lists(index []byte, name string) bool {
	for _, idSize := range []int{20, 32} {
		found, want := false, []byte(name)
		valid := readIndex(index, idSize, func(entry []byte) { found = found || covers(entry, want) })
		if valid {
			return found
		}
	}
	return true
}

// covers ignores case, as some disks do. A sparse index names whole folders, with a slash.
func covers(entry, name []byte) bool {
	switch {
	case len(entry) > len(name) && entry[len(name)] == '/':
		entry = entry[:len(name)]
	case len(entry) < len(name) && bytes.HasSuffix(entry, []byte("/")):
		name = name[:len(entry)]
	}
	return bytes.EqualFold(entry, name)
}

// readIndex visits the paths of an index of version 2, 3 or 4, as laid out in gitformat-index(5).
func readIndex(index []byte, idSize int, visit func(path []byte)) (valid bool) {
	const header, stat, extended, longest = 12, 40, 0x4000, 0xfff
	if len(index) < header || string(index[:4]) != "DIRC" {
		return false
	}
	version, rest := binary.BigEndian.Uint32(index[4:]), index[header:]
	var path []byte
	for range binary.BigEndian.Uint32(index[8:]) {
		start := stat + idSize + 2
		if len(rest) < start+2 {
			return false
		}
		flags, keep := int(binary.BigEndian.Uint16(rest[start-2:])), 0
		if flags&extended != 0 {
			start += 2
		}
		if version == 4 { // each path says how much of the one before it to drop
			drop, size := offset(rest[start:])
			start, keep = start+size, len(path)-drop
		}
		length := bytes.IndexByte(rest[start:], 0)
		if keep < 0 || length < 0 || min(keep+length, longest) != flags&longest {
			return false
		}
		path = append(path[:keep], rest[start:start+length]...)
		visit(path)
		end := start + length + 1
		if version != 4 {
			end = (end + 7) &^ 7
		}
		rest = rest[min(end, len(rest)):]
	}
	return version >= 2 && version <= 4
}

// offset reads git's number of variable width. No path needs more than three bytes.
func offset(data []byte) (number, size int) {
	for i, b := range data[:min(len(data), 3)] {
		if number, size = number+int(b&0x7f), i+1; b&0x80 == 0 {
			break
		}
		number = (number + 1) << 7
	}
	return number, size
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
