// Package export writes an answer or a whole chat as Markdown or as a PDF.
package export

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"deepagent/internal/markdown"
)

// Document is what to export.
type Document struct {
	Title    string
	Sections []Section
}

// Section is one message.
type Section struct {
	Heading string // who wrote it, or "" for a single answer
	Text    string
	Plain   bool // typed by a user, so not Markdown
}

// Markdown returns the document's source: for a single answer, exactly what the model wrote.
func Markdown(document Document) []byte {
	if len(document.Sections) == 1 && document.Sections[0].Heading == "" {
		return []byte(document.Sections[0].Text)
	}
	var parts []string
	if document.Title != "" {
		parts = append(parts, "# "+escapeLine(document.Title))
	}
	for _, section := range document.Sections {
		if section.Heading != "" {
			parts = append(parts, "## "+escapeLine(section.Heading))
		}
		if text := strings.TrimRight(markdown.Clean(section.Text), "\n"); section.Plain {
			parts = append(parts, verbatim(text))
		} else {
			parts = append(parts, closeFence(text))
		}
	}
	return []byte(strings.Join(parts, "\n\n") + "\n")
}

const inlineMarkup = "\\`*_[]<>&#$~|"

func escapeLine(text string) string {
	var line strings.Builder
	for _, r := range oneLine(text) {
		if strings.ContainsRune(inlineMarkup, r) {
			line.WriteByte('\\')
		}
		line.WriteRune(r)
	}
	return line.String()
}

func oneLine(text string) string { return strings.Join(strings.Fields(markdown.Clean(text)), " ") }

// verbatim returns Markdown that shows text as it was typed: as prose if it
// could not be taken for markup, else in a fence.
func verbatim(text string) string {
	prose := !strings.ContainsAny(text, inlineMarkup)
	for line := range strings.Lines(text) {
		prose = prose && strings.IndexAny(line, " \t-+=:0123456789") != 0
	}
	if prose {
		paragraphs := strings.Split(text, "\n\n")
		for i, paragraph := range paragraphs {
			paragraphs[i] = strings.ReplaceAll(paragraph, "\n", "  \n")
		}
		return strings.Join(paragraphs, "\n\n")
	}
	longest := 2
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "text\n" + text + "\n" + fence
}

// closeFence ends the code in which an answer was stopped, which would swallow the messages after it.
func closeFence(text string) string {
	document, source := markdown.Parse(text + "\n\nnext")
	fence := document.LastChild()
	if !markdown.Fenced(fence) {
		return text
	}
	opener := string(source[fence.Pos():])
	return text + "\n" + strings.TrimSuffix(opener, strings.TrimLeft(opener, opener[:1]))
}

// FileName returns a name made of a prompt's first words that is safe on any system.
func FileName(prompt, extension string) string {
	const most = 48 // characters, so at most 192 bytes
	line, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
	line = strings.NewReplacer("'", "", "’", "").Replace(strings.ToLower(norm.NFC.String(line)))
	var name []rune
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) || invisible(r) }) {
		letters := []rune(word)
		if len(name) > most/2 && len(name)+len(letters) > most {
			break
		}
		name = append(append(name, letters...), '-')
	}
	base := strings.TrimSuffix(string(name[:min(len(name), most)]), "-")
	if base == "" {
		base = "chat"
	} else if slices.Contains(windowsDevices, strings.TrimRightFunc(base, unicode.IsNumber)) {
		base += "-chat"
	}
	return base + "." + strings.TrimPrefix(extension, ".")
}

var windowsDevices = []string{"con", "prn", "aux", "nul", "com", "lpt"}

// settable holds the scripts that the fonts cover and that need no shaping.
var settable = []*unicode.RangeTable{
	unicode.Common, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Latin, unicode.Greek,
	unicode.Cyrillic, unicode.Inherited, unicode.Bopomofo, unicode.Armenian, unicode.Georgian, unicode.Braille,
}

// Unshaped names the scripts in text that a PDF cannot set properly, in the order in which they appear.
func Unshaped(text string) []string {
	const firstUnsettable = 0x0591 // Hebrew
	var names []string
	known := slices.Clone(settable)
	for _, r := range text {
		if r < firstUnsettable || unicode.In(r, known...) || !unicode.IsLetter(r) {
			continue
		}
		for name, script := range unicode.Scripts {
			if unicode.Is(script, r) {
				names, known = append(names, strings.ReplaceAll(name, "_", " ")), append(known, script)
			}
		}
	}
	return names
}
