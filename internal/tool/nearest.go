package tool

import (
	"fmt"
	"strings"

	"deepagent/internal/config"
)

// Nearest returns the name that a model most likely meant, or "". Besides
// misspelling names, models shorten them ("read") and add to them ("fs.ls").
func Nearest(wrong string, names []string) string {
	if near := config.Nearest(wrong, names); near != "" {
		return near
	}
	words := func(name string) string {
		return " " + strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < '0' || r > '9' && r < 'a' || r > 'z' }), " ") + " "
	}
	for _, name := range names {
		if strings.Contains(words(name), words(wrong)) || strings.Contains(words(wrong), words(name)) {
			return name
		}
	}
	return ""
}

// Choose finds the option that a model named, or tells it what there is.
func Choose[T any](what, name string, options []T, nameOf func(T) string) (chosen T, err error) {
	names := make([]string, len(options))
	for i, option := range options {
		if names[i] = nameOf(option); names[i] == name {
			return option, nil
		}
	}
	if near := Nearest(name, names); near != "" {
		return chosen, fmt.Errorf("There is no %s %q. Did you mean %q?", what, name, near)
	}
	return chosen, fmt.Errorf("There is no %s %q. Choose from: %s.", what, name, strings.Join(names, ", "))
}
