package skill

import (
	"cmp"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// The limits of the Agent Skills format, in characters.
const (
	longestName        = 64
	longestDescription = 1024
)

// parse reads a SKILL.md. A skill that gives no name takes its folder's.
func parse(text, folder string) (Skill, error) {
	front, body, err := split(text)
	if err != nil {
		return Skill{}, err
	}
	// A tree of nodes leaves aliases unexpanded, so a small file stays small.
	var root yaml.Node
	if yaml.Unmarshal([]byte(front), &root) != nil {
		root = yaml.Node{}
	}
	field := func(key string) string {
		if value, ok := scalar(&root, key); ok {
			return value
		}
		return lenient(front, key)
	}
	skill := Skill{
		Name:        cmp.Or(slug(field("name")), slug(folder)),
		Description: shorten(strings.Join(strings.Fields(field("description")), " "), longestDescription),
		Body:        body,
	}
	switch {
	case skill.Name == "":
		return Skill{}, errors.New("its frontmatter has no name")
	case skill.Description == "":
		return Skill{}, errors.New("its frontmatter has no description")
	}
	return skill, nil
}

func split(text string) (front, body string, err error) {
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if !isFence(first) {
		return "", "", errors.New("it must begin with a name and a description between two --- lines")
	}
	end := 0
	for line := range strings.Lines(rest) {
		if isFence(line) {
			return rest[:end], tidy(rest[end+len(line):]), nil
		}
		end += len(line)
	}
	return "", "", errors.New("its frontmatter has no closing --- line")
}

// tidy drops the spaces that some editors leave at the ends of lines.
func tidy(body string) string {
	lines := strings.Split(body, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t")
	}
	return strings.TrimLeft(strings.Join(lines, "\n"), "\n")
}

func isFence(line string) bool {
	return strings.HasPrefix(line, "---") && strings.TrimSpace(strings.TrimLeft(line, "-")) == ""
}

func scalar(root *yaml.Node, key string) (string, bool) {
	if len(root.Content) == 0 || root.Content[0].Kind != yaml.MappingNode {
		return "", false
	}
	pairs := root.Content[0].Content
	for i := 0; i+1 < len(pairs); i += 2 {
		if value := pairs[i+1]; strings.EqualFold(pairs[i].Value, key) && value.Kind == yaml.ScalarNode {
			// To YAML, "Triage bug #12" ends in a comment.
			cutShort := value.Style == 0 && value.LineComment != "" && !strings.HasPrefix(value.LineComment, "# ")
			return value.Value, !cutShort
		}
	}
	return "", false
}

// lenient reads a key from frontmatter that is not quite YAML, such as
// "description: Use when: testing". The value runs on to the next key.
func lenient(front, key string) string {
	var value []string
	margin := -1
	for line := range strings.Lines(front) {
		text := strings.TrimSpace(line)
		if text == "" || text[0] == '#' {
			continue
		}
		indent := len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
		if margin < 0 {
			margin = indent
		}
		name, rest, hasColon := strings.Cut(text, ":")
		name = strings.TrimSpace(name)
		isKey := hasColon && indent <= margin && !strings.Contains(name, " ")
		switch {
		case value != nil && isKey:
			return unwrap(value)
		case value != nil:
			value = append(value, text)
		case isKey && strings.EqualFold(name, key):
			value = []string{strings.TrimSpace(rest)}
		}
	}
	return unwrap(value)
}

// unwrap joins a value's lines, without YAML's block marker or outer quotes.
func unwrap(lines []string) string {
	if len(lines) > 0 && strings.Trim(lines[0], "|>+-") == "" {
		lines = lines[1:]
	}
	text := strings.Join(lines, " ")
	if len(text) < 2 || text[0] != text[len(text)-1] || (text[0] != '"' && text[0] != '\'') {
		return text
	}
	return strings.ReplaceAll(text[1:len(text)-1], `\"`, `"`)
}

// slug makes a name one word, with hyphens for spaces and punctuation.
func slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && r != '_' && r != '.'
	})
	return strings.Trim(prefix(strings.Join(words, "-"), longestName), "-.")
}

// shorten cuts text to at most that many characters, and marks the cut.
func shorten(text string, most int) string {
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	return strings.TrimRight(prefix(text, most-1), " ") + "…"
}

func prefix(text string, characters int) string {
	for offset := range text {
		if characters--; characters < 0 {
			return text[:offset]
		}
	}
	return text
}
