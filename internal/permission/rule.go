package permission

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
)

// Action is what a rule says.
type Action string

// The actions.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

const (
	shellTool = "execute"
	fallback  = "*"
)

// Rule applies an action to what its pattern matches. A pattern is "tool" or
// "tool/target", where * stands for any text.
type Rule struct {
	Pattern string
	Action  Action
}

// RulesOf turns a [permissions] table into rules.
func RulesOf(table map[string]string) (rules []Rule) {
	for _, pattern := range slices.Sorted(maps.Keys(table)) {
		rules = append(rules, Rule{Pattern: pattern, Action: Action(table[pattern])})
	}
	return rules
}

func (r Rule) parts() (tool, target string) {
	tool, target, _ = strings.Cut(strings.TrimSpace(r.Pattern), "/")
	if tool == "shell" {
		tool = shellTool
	}
	return tool, cmp.Or(target, "*")
}

// blanket reports whether the rule is about every target.
func (r Rule) blanket() bool {
	_, target := r.parts()
	return literal(target) == 0
}

// decide returns the rule that settles a need. A default has no pattern.
func (p Policy) decide(tool string, need Need) Rule {
	rule := p.strongest(tool, need)
	if rule.Action == Allow && (need.Kind == Unclear || need.Vague && !p.allowsAnyCommand(rule)) {
		return Rule{Action: Ask}
	}
	return rule
}

// allowsAnyCommand reports whether the winning rule would win whatever the arguments were.
func (p Policy) allowsAnyCommand(winner Rule) bool {
	return winner.blanket() && !slices.ContainsFunc(p.Rules, func(rule Rule) bool {
		tool, _ := rule.parts()
		return rule.Action != Allow && !rule.blanket() && wildcard(tool, shellTool)
	})
}

// strongest picks a deny, else the longest match, else the fallback, else the default.
func (p Policy) strongest(tool string, need Need) Rule {
	var best, last Rule
	var longest []int
	for _, rule := range p.Rules {
		if strings.TrimSpace(rule.Pattern) == fallback {
			last = stricter(last, rule)
			continue
		}
		length := rule.match(tool, need)
		if length == nil {
			continue
		}
		switch order := slices.Compare(length, longest); {
		case rule.Action == Deny:
			return rule
		case order > 0:
			best, longest = rule, length
		case order == 0:
			best = stricter(best, rule)
		}
	}
	if need.Kind == Read || need.Kind == "" {
		return cmp.Or(best, last, Rule{Action: Allow})
	}
	return cmp.Or(best, last, Rule{Action: Ask})
}

func stricter(a, b Rule) Rule {
	if a.Action == "" || a.Action == Allow || b.Action == Deny {
		return b
	}
	return a
}

// match returns how much the rule spells out of the target and of the tool's
// name, or nil when the rule is not about this need.
func (r Rule) match(tool string, need Need) []int {
	name, target := r.parts()
	// A file that a command names answers to the file rules alone, or else
	// "execute/echo *" would cover a redirect into a file called "echo x".
	byTool := wildcard(name, tool) && (tool != shellTool || !need.onFile())
	byGroup := need.onFile() && (name == string(need.Kind) || literal(name) == 0)
	if !byTool && !byGroup {
		return nil
	}
	cautious := r.Action != Allow
	matched := false
	switch {
	case need.onFile():
		target, matched = matchFile(target, need.Target, cautious)
	case need.onCommand():
		matched = matchCommand(target, need.Target, cautious)
	default:
		matched = wildcard(target, need.Target) || wildcard(target, address(need.Target))
	}
	if !matched {
		return nil
	}
	return []int{literal(target), literal(name)}
}

// matchFile also returns the pattern as it matched, so that the way in which
// it spells the workspace adds nothing to its length. A cautious match folds
// case, as macOS and Windows do.
func matchFile(pattern, file string, cautious bool) (string, bool) {
	for _, start := range []string{"", "/workspace/", "workspace/", "./", "*/", "**/"} {
		rest, ok := strings.CutPrefix(pattern, start)
		if ok && (start == "" || !path.IsAbs(file)) &&
			(wildcard(rest, file) || cautious && wildcard(strings.ToLower(rest), canonical(file))) {
			return rest, true
		}
	}
	return "", false
}

// matchCommand lets a trailing " *" match no arguments too. A cautious match
// takes /bin/rm for rm, and looks through quotes.
func matchCommand(pattern, command string, cautious bool) bool {
	matches := func(command string) bool {
		return wildcard(pattern, command) || wildcard(strings.TrimSuffix(pattern, " *"), command)
	}
	if matches(command) {
		return true
	}
	if !cautious {
		return false
	}
	program, _, _ := strings.Cut(command, " ")
	command = command[strings.LastIndex(program, "/")+1:]
	return matches(command) || matches(strings.ReplaceAll(command, "'", ""))
}

// address spells a URL as rules do: the host in lower case, and a slash after it.
func address(target string) string {
	parsed, err := url.Parse(target)
	if err != nil || parsed.Host == "" {
		return target
	}
	parsed.User, parsed.Host, parsed.Path = nil, strings.ToLower(parsed.Host), cmp.Or(parsed.Path, "/")
	return parsed.String()
}

func literal(pattern string) int { return len(pattern) - strings.Count(pattern, "*") }

// wildcard matches text against a pattern in which * stands for anything, slashes included.
func wildcard(pattern, text string) bool {
	first, pattern, starred := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, first)
	if !ok || !starred {
		return ok && text == ""
	}
	for {
		var piece string
		if piece, pattern, starred = strings.Cut(pattern, "*"); !starred {
			return strings.HasSuffix(text, piece)
		}
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
	}
}
