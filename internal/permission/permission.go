// Package permission decides whether a tool call may run without asking. It
// does no I/O: tools say what a call would touch, and the agent asks here.
package permission

import (
	"cmp"
	"fmt"
)

// Kind is a way of touching something.
type Kind string

// What a call can need.
const (
	Read    Kind = "read"    // read the file Target
	Write   Kind = "write"   // change the file Target
	Fetch   Kind = "fetch"   // ask another host for the URL or the search Target
	Effect  Kind = "effect"  // anything with effects that we cannot see, such as an MCP tool
	Run     Kind = "run"     // run the simple command Target: its words, quoted only where they must be
	Unclear Kind = "unclear" // run Target, a part of a shell line that no rule can vouch for
)

// Need is one thing that a call would do. A file's Target is its path with
// links resolved: relative to the workspace when inside it, else absolute.
type Need struct {
	Kind   Kind
	Target string
	// Vague marks a command with an argument that is known only when it runs.
	Vague bool
}

func (n Need) onFile() bool    { return n.Kind == Read || n.Kind == Write }
func (n Need) onCommand() bool { return n.Kind == Run || n.Kind == Unclear }

// Policy is what the decision depends on besides the call.
type Policy struct {
	// ConfigFile is the config file in use, written like a Need's Target.
	ConfigFile string
	// Rules are the configured and the remembered ones, in any order.
	Rules []Rule
	// Auto turns an ask into an allow. It lifts no deny and no guard.
	Auto bool
}

// Verdict is the decision on one call. At most one of Ask and Deny is set.
type Verdict struct {
	Ask, Deny bool
	// Why explains a denial to the model.
	Why string
	// Guard is set when only an administrator may answer, and says why.
	Guard string
	// Rules are the patterns to allow so that this call no longer asks. There
	// are none when that would be unsafe, or would not be enough.
	Rules []string
}

// Check decides on a call from everything that it needs.
func (p Policy) Check(tool string, needs []Need) (verdict Verdict) {
	if len(needs) == 0 {
		needs = []Need{{}} // rules on the tool as a whole still apply
	}
	var asking []Need
	for _, need := range needs {
		switch rule := p.decide(tool, need); rule.Action {
		case Allow:
		case Deny:
			return Verdict{Deny: true, Why: denial(tool, need, rule)}
		default:
			asking = append(asking, need)
		}
		verdict.Guard = cmp.Or(verdict.Guard, p.guard(need))
	}
	verdict.Ask = verdict.Guard != "" || len(asking) > 0 && !p.Auto
	if verdict.Ask && verdict.Guard == "" {
		verdict.Rules = p.suggest(tool, asking)
	}
	return verdict
}

// Readable reports whether a search may show what a file holds: it is no
// secret, and no rule keeps read_file or grep from it. The path is written
// like a Need's Target. A rule on the whole tool was settled with the call.
func (p Policy) Readable(path string) bool {
	for _, tool := range []string{"read_file", "grep"} {
		rule := p.decide(tool, Need{Kind: Read, Target: path})
		if rule.Action == Deny && !rule.blanket() || rule.Action == Ask && !rule.blanket() && !p.Auto {
			return false
		}
	}
	return !Secret(path)
}

func (p Policy) guard(need Need) string {
	switch {
	case need.Kind == Write && p.protected(need.Target):
		return need.Target + " configures the agent or can run by itself."
	case need.onFile() && Secret(need.Target):
		return need.Target + " may hold passwords or keys."
	}
	return ""
}

func denial(tool string, need Need, rule Rule) string {
	what := "this use of " + tool
	switch {
	case need.Kind == Read:
		what = "reading " + need.Target
	case need.Kind == Write:
		what = "changing " + need.Target
	case need.onCommand():
		what = fmt.Sprintf("the command `%.200s`", need.Target)
	}
	return fmt.Sprintf("The permission rule %q denies %s, so nothing was done. Do not try another way to do the same; go on without it, or tell the user.", rule.Pattern, what)
}
