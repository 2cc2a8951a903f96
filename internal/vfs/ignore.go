package vfs

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	ignoreFile  = ".gitignore"
	excludeFile = ".git/info/exclude"
	maxIgnore   = 1 << 20
)

// ignoreRules are gitignore(5) patterns, weakest first. They are asked about
// one entry at a time, since a walk never enters an ignored folder.
type ignoreRules []ignoreRule

type ignoreRule struct {
	dir     string // the folder that an anchored pattern starts from, else ""
	pattern string
	// Text that a match must start and end with. It spares nearly all matching.
	prefix, suffix   string
	negated, dirOnly bool
}

// read returns the rules followed by those of a file that governs dir.
func (rules ignoreRules) read(root *os.Root, name, dir string) ignoreRules {
	file, err := openRegular(root, name)
	if err != nil {
		return rules
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxIgnore))
	rules = slices.Clip(rules) // sibling folders share what came before
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\uFEFF")) {
		if rule, ok := parseRule(strings.TrimRight(line, "\r\n"), dir); ok {
			rules = append(rules, rule)
		}
	}
	return rules
}

func parseRule(line, dir string) (rule ignoreRule, ok bool) {
	text := strings.TrimRight(line, " ")
	if text != line && strings.HasSuffix(text, `\`) {
		text += " "
	}
	if text == "" || text[0] == '#' {
		return rule, false
	}
	text, rule.negated = strings.CutPrefix(text, "!")
	text, rule.dirOnly = strings.CutSuffix(text, "/")
	if strings.Contains(text, "/") {
		rule.dir, text = dir, strings.TrimPrefix(text, "/")
	}
	// Unlike doublestar, git has no braces, and its a/** does not match a.
	if strings.HasSuffix(text, "/**") {
		text += "/*"
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "{", `\{`), "}", `\}`)
	const special = `*?[]\/`
	rule.pattern, rule.prefix = text, text
	if first := strings.IndexAny(text, special); first >= 0 {
		rule.prefix, rule.suffix = text[:first], text[strings.LastIndexAny(text, special)+1:]
	}
	return rule, doublestar.ValidatePattern(text)
}

func (rules ignoreRules) ignore(full, name string, isDir bool) bool {
	for i := len(rules) - 1; i >= 0; i-- {
		rule, subject := &rules[i], name
		if rule.dir != "" {
			subject = full[len(rule.dir)+1:]
		}
		if (isDir || !rule.dirOnly) && strings.HasPrefix(subject, rule.prefix) && strings.HasSuffix(subject, rule.suffix) &&
			doublestar.MatchUnvalidated(rule.pattern, subject) {
			return !rule.negated
		}
	}
	return false
}
