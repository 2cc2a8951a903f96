package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// actions is in order of strictness.
const actions = "allow,ask,deny"

// rules flattens a table of permissions to "tool/pattern" and an action. A rule
// whose action is wrong counts as a deny, since it may have been meant as one.
func (l *loader) rules(table key, written map[string]any) map[string]string {
	if len(written) == 0 {
		return nil
	}
	rules := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		switch k, value := table.sub(name), written[name]; value := value.(type) {
		case map[string]any: // execute = { "git *" = "allow" }
			for _, pattern := range slices.Sorted(maps.Keys(value)) {
				l.rule(rules, k.sub(pattern), name+"/"+pattern, value[pattern])
			}
		case []any: // allow = ["execute/git *"]
			for i, item := range value {
				if rule, err := asText(item, ""); err != nil {
					l.fail(l.doc.at(k.item(i)), "%v", err)
				} else {
					l.rule(rules, k.item(i), rule, name)
				}
			}
		default:
			l.rule(rules, k, name, value)
		}
	}
	return rules
}

func (l *loader) rule(rules map[string]string, k key, written string, value any) {
	action, err := asText(value, actions)
	if err != nil {
		l.fail(l.doc.at(k), "%v", err)
	} else if action == "" {
		l.fail(l.doc.at(k), "is empty; choose from allow, ask, deny")
	}
	tool, pattern, _ := strings.Cut(written, "/")
	rule := toolNamed(strings.TrimSpace(tool))
	if rule == "" {
		l.fail(l.doc.at(k), `must begin with a tool's name, as in "execute/git status *"`)
		return
	}
	if pattern = strings.TrimSpace(pattern); pattern != "" {
		rule += "/" + pattern
	}
	rules[rule] = stricter(rules[rule], cmp.Or(action, "deny"))
}

// toolNamed knows the names that OpenCode gives to our tools.
func toolNamed(name string) string {
	ours := map[string]string{"bash": "execute", "edit": "write", "webfetch": "web_fetch", "websearch": "web_search"}
	return cmp.Or(ours[strings.ToLower(name)], name)
}

func stricter(a, b string) string {
	if strings.Index(actions, a) > strings.Index(actions, b) {
		return a
	}
	return b
}
