package config

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 1 << 20

// ReadText reads a text file of at most 1 MB. A byte order mark, UTF-16 and
// Windows line ends make no difference to the result. Its errors leave the
// path to the caller, and match fs.ErrNotExist when there is no such file.
func ReadText(path string) (string, error) {
	raw, err := ReadBytes(path)
	if err != nil {
		return "", err
	}
	return Text(raw)
}

// Text is ReadText for bytes that are already read.
func Text(raw []byte) (string, error) {
	text, err := decode(raw)
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), err
}

// ErrFolder is the error for a folder in the place of a file.
var ErrFolder = errors.New("it is not an ordinary file but a folder")

// ReadBytes is ReadText without the decoding.
func ReadBytes(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, ErrFolder
	} else if err == nil && !info.Mode().IsRegular() { // opening a named pipe would wait for a writer
		return nil, errors.New("it is not an ordinary file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(raw) > maxFileBytes {
		return nil, errors.New("it is larger than the limit of 1 MB")
	}
	return raw, withoutPath(err)
}

func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

func decode(raw []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return "", errors.New("it is not UTF-8 text; save it again as UTF-8")
	}
	return text, nil
}

// Nearest returns the option that word most likely stands for, or "" if none
// is close. It forgives case, separators, a few typos and a missing part.
func Nearest(word string, options []string) string {
	const longest = 200 // edit distance is quadratic
	word = letters(word)
	if word == "" || len(word) > longest {
		return ""
	}
	best, least := "", 0
	for _, option := range options {
		other := letters(option)
		distance := levenshtein.ComputeDistance(word, other)
		shorter := min(len(word), len(other))
		typo := distance <= (shorter+2)/3
		part := shorter >= 3 && (strings.Contains(other, word) || strings.Contains(word, other))
		if (typo || part) && (best == "" || distance < least) {
			best, least = option, distance
		}
	}
	return best
}

func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-. ", r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}
