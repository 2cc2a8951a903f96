// Package attach turns the files that a user sends with a message into what a
// model can use: thread files for text and PDF, and pictures as they are.
package attach

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/image/webp"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

// MostBytes is the largest file that may be attached.
const MostBytes = 25 << 20

const (
	folder      = "/uploads/"
	longestName = 120
	// inlineBytes of text go into the message itself, which saves a small model
	// the step of reading a short file.
	inlineBytes = 4 << 10
)

var pictures = map[string]func(io.Reader) (image.Config, error){
	"image/png": png.DecodeConfig, "image/jpeg": jpeg.DecodeConfig, "image/gif": gif.DecodeConfig, "image/webp": webp.DecodeConfig,
}

// Bundle gathers one message's files.
type Bundle struct {
	Said  *thread.Said
	Taken []string          // paths that the thread already uses
	Files map[string][]byte // scratch files, by path
	Blobs map[string][]byte // pictures, by name

	inlined int
}

// Add attaches a file. Its error is for the user.
func (b *Bundle) Add(ctx context.Context, name string, data []byte) error {
	name = cleanName(name)
	if len(data) > MostBytes {
		return fmt.Errorf("%s is over the upload limit of %d MB.", name, MostBytes>>20)
	}
	if b.Files == nil {
		b.Files, b.Blobs = map[string][]byte{}, map[string][]byte{}
	}
	switch kind := http.DetectContentType(data); {
	case pictures[kind] != nil:
		// A server refuses a broken picture, and with it every later message of the chat.
		if _, err := pictures[kind](bytes.NewReader(data)); err != nil {
			return fmt.Errorf("%s cannot be read: the picture is damaged.", name)
		}
		picture := &llm.Image{MIME: kind, Blob: thread.BlobName(data)}
		b.Blobs[picture.Blob] = data
		b.Said.Files = append(b.Said.Files, thread.Attachment{Name: name, Image: picture})
	case kind == "application/pdf":
		text, err := pdfText(ctx, data)
		if err != nil {
			return fmt.Errorf("%s cannot be read: %w.", name, err)
		}
		b.addText(name, name+".txt", text)
	default:
		text, _, err := transform.Bytes(utf.BOMOverride(transform.Nop), data)
		if err != nil || slices.Contains(text, 0) {
			return fmt.Errorf("%s cannot be read: attach text, a PDF, or a PNG, JPEG, GIF or WebP picture.", name)
		}
		if !utf8.Valid(text) {
			return fmt.Errorf("%s is not UTF-8 text; save it again as UTF-8.", name)
		}
		b.addText(name, name, text)
	}
	return nil
}

func (b *Bundle) addText(name, file string, text []byte) {
	ending := path.Ext(file)
	at := folder + file
	for n := 2; slices.Contains(b.Taken, at); n++ {
		at = fmt.Sprintf("%s%s-%d%s", folder, strings.TrimSuffix(file, ending), n, ending)
	}
	b.Files[at], b.Taken = text, append(b.Taken, at)
	b.Said.Files = append(b.Said.Files, thread.Attachment{Name: name, Path: at})
	note := fmt.Sprintf("Attached: %s (%d bytes). Use read_file or grep on it.", at, len(text))
	if b.inlined+len(text) <= inlineBytes {
		b.inlined += len(text)
		note = fmt.Sprintf("Attached: %s, which holds:\n%s", at, text)
	}
	b.Said.Context = strings.TrimSpace(b.Said.Context + "\n\n" + note)
}

// cleanName keeps the last part of a name, without what could hide or break it.
func cleanName(name string) string {
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	letters := slices.DeleteFunc([]rune(strings.TrimSpace(name)), func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) })
	name = string(letters[max(0, len(letters)-longestName):])
	if strings.Trim(name, ".") == "" {
		return "file"
	}
	return name
}
