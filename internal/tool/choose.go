package tool

import (
	"fmt"
	"strings"

	"deepagent/internal/config"
)

// Choose finds the option that a model named, or tells it what there is.
func Choose[T any](what, name string, options []T, nameOf func(T) string) (chosen T, err error) {
	names := make([]string, len(options))
	for i, option := range options {
		if names[i] = nameOf(option); names[i] == name {
			return option, nil
		}
	}
	if near := config.Nearest(name, names); near != "" {
		return chosen, fmt.Errorf("There is no %s %q. Did you mean %q?", what, name, near)
	}
	return chosen, fmt.Errorf("There is no %s %q. Choose from: %s.", what, name, strings.Join(names, ", "))
}
