package config

import (
	"errors"
	"fmt"
	"strings"
)

// String gives the form that editors and terminals link: file:line: message.
func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Err joins the errors among the problems. It is nil if all are warnings.
func (c *Config) Err() error { return errorsAmong(c.Problems) }

func errorsAmong(problems []Problem) error {
	var all []error
	for _, problem := range problems {
		if !problem.Warning {
			all = append(all, errors.New(problem.String()))
		}
	}
	return errors.Join(all...)
}

// place is where a setting was given: a key in a file, a variable or a flag.
type place struct {
	file string
	line int
	key  string
}

// report collects problems. Each message continues a sentence that begins
// with the key.
type report struct {
	problems []Problem
	failed   map[place]bool
}

// fail records an error, unless the place has one: a value of the wrong type
// is not also missing.
func (r *report) fail(at place, format string, args ...any) {
	if r.failed[at] {
		return
	}
	if r.failed == nil {
		r.failed = map[place]bool{}
	}
	r.failed[at] = true
	r.add(at, false, fmt.Sprintf(format, args...))
}

func (r *report) warn(at place, format string, args ...any) {
	r.add(at, true, fmt.Sprintf(format, args...))
}

func (r *report) add(at place, warning bool, message string) {
	if at.key != "" && at.key != at.file {
		message = at.key + " " + message
	}
	r.problems = append(r.problems, Problem{File: at.file, Line: at.line, Key: at.key, Message: message, Warning: warning})
}

// suggest ends a message with the nearest option, if there is one.
func suggest(word string, options []string) string {
	if nearest := Nearest(word, options); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// choices ends a message with the nearest option, or else all of them.
func choices(word string, options []string) string {
	if hint := suggest(word, options); hint != "" || len(options) == 0 {
		return hint
	}
	return "; choose from " + strings.Join(options, ", ")
}
