package config

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"unicode"
)

// readDotenv adds a .env file's variables to those not yet set.
//
// It is parsed here because godotenv cuts pa$SWORD1 down to pa, gives no line
// numbers, and quotes the rest of the file, secrets included, in its errors.
func (l *loader) readDotenv(path string) {
	text, err := l.read(path)
	if errors.Is(err, ErrFolder) { // a Python virtual environment
		l.config.Files = slices.DeleteFunc(l.config.Files, func(file string) bool { return file == path })
		return
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.fail(place{file: path}, "cannot be read: %v", err)
	}
	found := map[string]variable{}
	lookup := func(name string) (string, bool) {
		if v, ok := l.env[name]; ok && v.value != "" {
			return l.expand(path, v.value), true
		}
		v, ok := found[name]
		return l.expand(path, v.value), ok
	}
	for line, values := 1, 0; text != ""; {
		name, value, rest, err := nextAssignment(text, lookup)
		if name != "" || err != nil {
			values++
		}
		if values > mostValues {
			l.fail(place{file: path, line: line}, "over the limit of %d values", mostValues)
			break
		}
		at := place{path, line, name}
		switch {
		case err != nil && isOurs(name):
			l.fail(at, "%v", err) // skipping it could leave login off
		case err != nil:
			l.warn(at, "%v, so the line is ignored", err)
		case name != "":
			found[name] = variable{value, at}
		}
		line += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	l.adopt(path, found)
}

// adopt takes over a file's variables, but for a DATABASE_URL that seems to be
// meant for the user's own application.
func (l *loader) adopt(path string, found map[string]variable) {
	chainlit := false
	for name := range found {
		chainlit = chainlit || strings.HasPrefix(name, "CHAINLIT_")
	}
	for name, v := range found {
		if l.getenv(name) != "" {
			continue
		}
		l.env[name] = v
		if name == "DATABASE_URL" && !chainlit {
			l.foreignDatabase = path
		}
	}
}

func isOurs(name string) bool {
	return strings.HasPrefix(name, "DEEPAGENT_") || strings.HasPrefix(name, "CHAINLIT_")
}

// nextAssignment reads one NAME=value from the start of text. The name is
// empty for a blank line or a comment.
func nextAssignment(text string, lookup func(string) (string, bool)) (name, value, rest string, err error) {
	line, rest, _ := strings.Cut(text, "\n")
	if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
		return "", "", rest, nil
	}
	left, right, assigns := strings.Cut(line, "=")
	name = strings.TrimSpace(left)
	if words := strings.Fields(name); len(words) == 2 && words[0] == "export" {
		name = words[1]
	}
	if !assigns || name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
		return ourNameIn(line), "", rest, errors.New("must have the form NAME=value")
	}
	value = strings.TrimLeftFunc(right, unicode.IsSpace)
	if value == "" || (value[0] != '"' && value[0] != '\'') {
		value, _ = substitute(withoutComment(right), lookup)
		return name, value, rest, nil
	}
	quote := value[0]
	value, after, closed := unquote(text[len(line)-len(value):])
	after, remainder, _ := strings.Cut(after, "\n")
	if !closed || withoutComment(" "+after) != "" {
		return name, "", rest, errors.New("has quotes that do not match")
	}
	if quote == '"' {
		value, _ = substitute(value, lookup)
	}
	return name, value, remainder, nil
}

// ourNameIn finds which of our variables a broken line meant to set. Nothing
// else of the line is repeated, since it may be a secret.
func ourNameIn(line string) string {
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !isNameRune(r) }) {
		if isOurs(word) {
			return word
		}
	}
	return ""
}

func withoutComment(text string) string {
	for _, mark := range []string{" #", "\t#"} {
		text, _, _ = strings.Cut(text, mark)
	}
	return strings.TrimSpace(text)
}

// unquote reads the quoted value at the start of text, which may span lines.
// Only double quotes know escapes.
func unquote(text string) (value, rest string, closed bool) {
	var out strings.Builder
	quote := text[0]
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == quote {
			return out.String(), text[i+1:], true
		}
		if quote == '"' && c == '\\' && i+1 < len(text) {
			if known := strings.IndexByte(`n"\$`, text[i+1]); known >= 0 {
				c = "\n\"\\$"[known]
				i++
			}
		}
		out.WriteByte(c)
	}
	return "", "", false
}
