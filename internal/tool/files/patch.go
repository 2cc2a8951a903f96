package files

import (
	"errors"
	"fmt"
	"strings"
)

// The marks of the patch format.
const (
	beginMark  = "*** Begin Patch"
	endMark    = "*** End Patch"
	addMark    = "*** Add File:"
	deleteMark = "*** Delete File:"
	updateMark = "*** Update File:"
	moveMark   = "*** Move to:"
	eofMark    = "*** End of File"
)

// section is what a patch says about one file. An added file is one hunk.
type section struct {
	mark         string
	path, moveTo string
	hunks        []*hunk
}

// hunk replaces some whole lines with others.
type hunk struct {
	line     int      // where it starts in the patch
	anchors  []string // lines that come before it, outermost first
	old, now []string
	atEnd    bool
}

func (h *hunk) empty() bool { return len(h.old)+len(h.now) == 0 }

type patchParser struct {
	sections []*section
	open     *section // nil outside a file's section
	inside   bool     // the end mark is still to come
	blanks   int      // empty lines, which count only if more of their hunk follows
	line     int
}

// parsePatch reads a patch, passing over what is wrapped around it, such as a fence or a heredoc.
func parsePatch(text string) ([]*section, error) {
	var p patchParser
	lines := strings.Split(viewOf(strings.TrimPrefix(text, "\uFEFF")), "\n")
	margin := marginOf(lines)
	for i, line := range lines {
		p.line = i + 1
		if err := p.read(strings.TrimPrefix(line, margin)); err != nil {
			return nil, fmt.Errorf("Line %d of the patch, %q, %w", p.line, clip(line, 80), err)
		}
	}
	switch {
	case len(p.sections) == 0:
		return nil, fmt.Errorf("The patch names no file. Write %q, then %q, %q or %q with a path and the lines, then %q.", beginMark, updateMark, addMark, deleteMark, endMark)
	case p.inside:
		return nil, fmt.Errorf("The patch stops at line %d without the line %q, so it may be cut short.", p.line, endMark)
	}
	return p.sections, nil
}

// marginOf returns the space by which a whole patch is indented.
func marginOf(lines []string) string {
	for _, line := range lines {
		if text := strings.TrimSpace(line); strings.HasPrefix(text, "*** ") && !strings.HasPrefix(text, beginMark) {
			return indentOf(line)
		}
	}
	return ""
}

func (p *patchParser) read(line string) error {
	switch {
	case strings.HasPrefix(line, "***"):
		p.blanks = 0
		return p.mark(line)
	case line == "":
		p.blanks++
	case p.open == nil && (line[0] == '+' || line[0] == '-' && p.inside || strings.HasPrefix(line, "@@")):
		return fmt.Errorf("belongs to no file. Put %q and a path before it.", updateMark)
	case p.open == nil, strings.HasPrefix(line, `\ No newline`):
	case p.open.mark == updateMark:
		return p.update(line)
	case p.open.mark == addMark && line[0] == '+':
		h := p.hunk()
		h.now = append(append(h.now, make([]string, p.blanks)...), line[1:])
		p.blanks = 0
	case strings.TrimSpace(line) == "":
		p.blanks++
	case p.open.mark == addMark:
		return errors.New("must start with +, like every line of a new file.")
	case line[0] != '-':
		return fmt.Errorf("cannot follow %q, which takes no lines.", deleteMark)
	}
	return nil
}

func (p *patchParser) mark(line string) error {
	name, path, _ := strings.Cut(line, ":")
	mark, path := name+":", strings.TrimSpace(path)
	switch {
	case strings.HasPrefix(line, beginMark), strings.HasPrefix(line, endMark):
		p.open, p.inside = nil, strings.HasPrefix(line, beginMark)
	case strings.HasPrefix(line, eofMark) && p.open != nil:
		if hunks := p.open.hunks; len(hunks) > 0 {
			hunks[len(hunks)-1].atEnd = true
		}
	case mark != addMark && mark != deleteMark && mark != updateMark && mark != moveMark:
		return fmt.Errorf("is not one of %q, %q, %q, %q and %q.", updateMark, addMark, deleteMark, moveMark, endMark)
	case path == "" || strings.HasSuffix(path, "/"):
		return errors.New("needs the path of a file after the colon.")
	case mark != moveMark:
		p.open, p.inside = &section{mark: mark, path: path}, true
		p.sections = append(p.sections, p.open)
	case p.open == nil || p.open.mark != updateMark || p.open.moveTo != "":
		return fmt.Errorf("must come once, after %q.", updateMark)
	default:
		p.open.moveTo = path
	}
	return nil
}

// hunk returns the hunk that the next line belongs to.
func (p *patchParser) hunk() *hunk {
	if hunks := p.open.hunks; len(hunks) == 0 || hunks[len(hunks)-1].atEnd && p.open.mark == updateMark {
		p.open.hunks = append(hunks, &hunk{line: p.line})
	}
	return p.open.hunks[len(p.open.hunks)-1]
}

func (p *patchParser) update(line string) error {
	h, blanks := p.hunk(), make([]string, p.blanks)
	p.blanks = 0
	if header, ok := strings.CutPrefix(line, "@@"); ok {
		if !h.empty() {
			h = &hunk{line: p.line}
			p.open.hunks = append(p.open.hunks, h)
		}
		if anchor := anchorOf(header); anchor != "" {
			h.anchors = append(h.anchors, anchor)
		}
		return nil
	}
	if !h.empty() {
		h.old, h.now = append(h.old, blanks...), append(h.now, blanks...)
	}
	switch line[0] {
	case '+':
		h.now = append(h.now, line[1:])
	case '-':
		h.old = append(h.old, line[1:])
	case ' ', '\t':
		line = strings.TrimPrefix(line, " ")
		h.old, h.now = append(h.old, line), append(h.now, line)
	default:
		return errors.New("must start with a space (unchanged), - (removed) or + (added).")
	}
	return nil
}

// anchorOf returns the text after @@, without the line numbers of a unified diff.
func anchorOf(header string) string {
	if numbers, rest, _ := strings.Cut(header, "@@"); strings.Trim(numbers, " -+,.0123456789") == "" {
		header = rest
	}
	return strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(header), "@@"))
}

// joinLines ends every line.
func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}
