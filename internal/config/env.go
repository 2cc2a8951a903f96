package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/net/http/httpguts"
)

// variable is a value from the environment or from .env.
type variable struct {
	value string
	at    place
}

// getenv returns a variable that we use. Blank means unset.
func (l *loader) getenv(name string) string {
	return strings.TrimSpace(l.env[name].value)
}

// setting is getenv for one of the documented variables.
func (l *loader) setting(name string) string {
	l.settings = append(l.settings, name)
	return l.getenv(name)
}

// override sets a field of a table from the first of the variables that is
// set, checked as its key would be, and returns that variable's name.
func (l *loader) override(table any, field string, names ...string) string {
	l.settings = append(l.settings, names...)
	for _, name := range names {
		if value := l.getenv(name); value != "" {
			target := reflect.ValueOf(table).Elem()
			about, _ := target.Type().FieldByName(field)
			if err := setScalar(value, target.FieldByIndex(about.Index), about.Tag); err != nil {
				l.fail(l.env[name].at, "%v", err)
			}
			return name
		}
	}
	return ""
}

// warnOfMisspeltVariables leaves alone names that are far from any of ours:
// other programs use the same prefixes.
func (l *loader) warnOfMisspeltVariables() {
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		if !isOurs(name) || slices.Contains(l.settings, name) {
			continue
		}
		if nearest := Nearest(name, l.settings); nearest != "" && levenshtein.ComputeDistance(name, nearest) <= 2 {
			l.warn(l.env[name].at, "is not a known variable; did you mean %s?", nearest)
		}
	}
}

func isNameRune(r rune) bool {
	return r == '_' || r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z'
}

// substitute replaces ${NAME} and ${NAME:-default}, and turns $${ into ${. Any
// other dollar sign is text. A name that is not set stays as it was written.
func substitute(text string, lookup func(name string) (string, bool)) (result string, unset []string) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		if !found {
			return out.String() + text, unset
		}
		before, escaped := strings.CutSuffix(before, "$")
		out.WriteString(before)
		replacement := "${"
		if end := strings.IndexAny(rest, "{}"); !escaped && end > 0 && rest[end] == '}' {
			name, fallback, optional := strings.Cut(rest[:end], ":-")
			value, set := lookup(name)
			switch {
			case strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) }):
			case value == "" && optional:
				replacement, rest = fallback, rest[end+1:]
			case set:
				replacement, rest = value, rest[end+1:]
			default:
				unset = append(unset, name)
			}
		}
		out.WriteString(replacement)
		text = rest
	}
}

// expand lets a variable's value into a file, up to a limit: variables that are
// built on one another can double at each line.
func (l *loader) expand(file, value string) string {
	if l.expanded += len(value); l.expanded > maxFileBytes {
		l.fail(place{file: file}, "its ${variables} come to more than the limit of 1 MB")
		return ""
	}
	return value
}

// expansion fills in the variables of one model, server or subagent, and
// remembers the first that is not set.
type expansion struct {
	*loader
	unset string
	at    place
}

func (e *expansion) text(k key, text string) string {
	text, unset := substitute(text, func(name string) (string, bool) {
		if name == "WORKSPACE" {
			return e.config.Workspace, true
		}
		value := e.expand(e.doc.file, e.getenv(name))
		e.hideVariable(name, value)
		return value, value != ""
	})
	if unset != nil && e.unset == "" {
		e.unset, e.at = unset[0], e.doc.at(k)
	}
	return text
}

func (e *expansion) table(k key, values map[string]string) map[string]string {
	if len(values) == 0 {
		return nil
	}
	expanded := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		expanded[name] = e.text(k.sub(name), values[name])
		if namesCredential(name) && !strings.Contains(expanded[name], "${") {
			e.hideCredential(expanded[name])
		}
	}
	return expanded
}

func (e *expansion) headers(k key, values map[string]string) map[string]string {
	headers := e.table(k, values)
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			e.fail(e.doc.at(k.sub(name)), "is not a valid HTTP header")
		}
	}
	return headers
}

// complete reports whether every variable was set, and warns if not.
func (e *expansion) complete(consequence string) bool {
	if e.unset != "" {
		e.warn(e.at, "uses ${%s}, which %s, so %s", e.unset, e.lack(), consequence)
	}
	return e.unset == ""
}

func (e *expansion) lack() string {
	if e.sealed {
		return "is given only to deepagent.toml"
	}
	return "is not set"
}
