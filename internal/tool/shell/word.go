package shell

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	maxListings = 2000   // folders that one line's globs may list
	maxNames    = 20_000 // names that its words may stand for
	maxBraces   = 16     // in one word; the time to expand them grows steeply
	maxBraced   = 500    // bytes in a word with braces, which may stand for thousands of copies
)

// word is what can be known of a word before the line runs.
type word struct {
	text  string   // as rules see it
	value string   // without quotes, if it is fixed; else as written
	fixed bool     // it means its value and nothing else
	vague bool     // it takes a variable, a substitution or braces to say what it means
	names []string // all that it is known to stand for, with globs matched against the disk
}

func (s *survey) word(node *syntax.Word, at places) word {
	source := s.source(node)
	w := word{text: source, value: source, vague: true, names: []string{strings.NewReplacer(`"`, "", "'", "").Replace(source)}}
	if !static(node.Parts) {
		return w
	}
	if s.names > maxNames || braces(node) > maxBraces || len(source) > maxBraced && braces(node) > 0 {
		s.unclear(s.line)
		return w
	}
	var names []string
	listings := s.listings
	for _, dir := range at {
		config := &expand.Config{Env: expand.ListEnviron("HOME="+s.home, "PWD="+dir), ReadDir2: s.list}
		for field, err := range expand.FieldsSeq(config, node) {
			if s.names++; err != nil || s.names > maxNames || s.listings > maxListings && s.listings > listings {
				s.names += maxNames // what could not be expanded may name anything
				s.unclear(s.line)
				return w
			}
			names = append(names, field)
		}
	}
	w.names = slices.Compact(names)
	w.vague = braced(node) || strings.HasPrefix(source, "~") && source != "~" && !strings.HasPrefix(source, "~/")
	if w.fixed = !w.vague && s.listings == listings && len(w.names) == 1; w.fixed {
		w.value, w.text = w.names[0], quoted(w.names[0])
		if strings.HasPrefix(source, "~") {
			w.text = source
		}
	} else if slices.ContainsFunc(w.names, func(name string) bool { return name != source && strings.HasPrefix(name, "-") }) {
		w.vague = true // a file's name would be taken for an option
	}
	return w
}

func (s *survey) list(dir string) ([]fs.DirEntry, error) {
	if s.listings++; s.listings > maxListings {
		return nil, errors.New("too many folders")
	}
	return os.ReadDir(dir)
}

// static reports whether the parts are only text and quotes.
func static(parts []syntax.WordPart) bool {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		case *syntax.DblQuoted:
			if !static(part.Parts) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

func braces(node *syntax.Word) (count int) {
	for _, part := range node.Parts {
		if bare, ok := part.(*syntax.Lit); ok {
			count += strings.Count(bare.Value, "{")
		}
	}
	return count
}

func braced(node *syntax.Word) bool {
	split := syntax.Word{Parts: slices.Clone(node.Parts)}
	syntax.SplitBraces(&split)
	return !static(split.Parts)
}

// quoted keeps a value one word in the eyes of a rule.
func quoted(value string) string {
	if value != "" && !strings.ContainsAny(value, " \t\n'\"\\$`*?;&|<>()") {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}
