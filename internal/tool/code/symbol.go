package code

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"deepagent/internal/lsp"
)

// slack is how many lines a model may miscount by.
const slack = 3

// locate finds a symbol on a line or near it. With no line it takes the first use outside a comment.
// Of a qualified name, such as fmt.Println, it is the last part that is meant.
func locate(lines []string, line int, symbol string) (lsp.Position, error) {
	if call := strings.LastIndexByte(symbol, '('); call > 0 && strings.HasSuffix(symbol, ")") {
		symbol = symbol[:call]
	}
	symbol = strings.TrimSpace(symbol)
	words := strings.FieldsFunc(symbol, func(r rune) bool { return r != '_' && r != '$' && !unicode.In(r, unicode.L, unicode.N, unicode.M) })
	if len(words) == 0 {
		return lsp.Position{}, fmt.Errorf("%q is not the name of a symbol.", symbol)
	}
	name := words[len(words)-1]
	patterns := []*regexp.Regexp{wordPattern(symbol[:strings.LastIndex(symbol, name)], name), wordPattern("", name)}
	for _, at := range candidates(lines, line) {
		for _, pattern := range patterns {
			if match := pattern.FindStringSubmatchIndex(lines[at]); match != nil {
				return lsp.After(at, lines[at][:match[2]]), nil
			}
		}
	}
	for at, text := range lines {
		if patterns[1].MatchString(text) && line != 0 {
			return lsp.Position{}, fmt.Errorf("%s is not on line %d. It is first on line %d.", name, line, at+1)
		}
	}
	return lsp.Position{}, fmt.Errorf("%s is not in this file's code.", name)
}

func wordPattern(qualifier, name string) *regexp.Regexp {
	const edge = `[^\pL\pN\pM_]`
	return regexp.MustCompile(`(?:^|` + edge + `)` + regexp.QuoteMeta(qualifier) + `(` + regexp.QuoteMeta(name) + `)(?:$|` + edge + `)`)
}

// candidates returns the indexes of the lines to try, best first.
func candidates(lines []string, line int) (indexes []int) {
	add := func(at int) {
		if at >= 0 && at < len(lines) && (at == line-1 || !isComment(lines[at])) {
			indexes = append(indexes, at)
		}
	}
	if line == 0 {
		for at := range lines {
			add(at)
		}
		return indexes
	}
	add(line - 1)
	for distance := 1; distance <= slack; distance++ {
		add(line - 1 + distance)
		add(line - 1 - distance)
	}
	return indexes
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "//") || strings.HasPrefix(line, "/*") || strings.HasPrefix(line, "* ") || strings.HasPrefix(line, "# ")
}
