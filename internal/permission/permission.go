// Package permission decides whether a tool call may run without asking. It
// does no I/O: tools say what a call would touch, and the agent asks here.
package permission

// Kind is a way of touching something.
type Kind string

// What a call can need.
const (
	Read   Kind = "read"   // read the file Target
	Write  Kind = "write"  // change the file Target
	Fetch  Kind = "fetch"  // ask another host for the URL or the search Target
	Effect Kind = "effect" // anything with effects that we cannot see, such as an MCP tool
)

// Need is one thing that a call would do. A file's Target is its path with
// links resolved: relative to the workspace when inside it, else absolute.
type Need struct {
	Kind   Kind
	Target string
}

// Policy is what the decision depends on besides the call.
type Policy struct {
	// ConfigFile is the config file in use, written like a Need's Target.
	ConfigFile string
}

// Verdict is the decision on one call.
type Verdict struct {
	Ask bool
	// Guard is set when only an administrator may answer, and says why.
	Guard string
}

// Check decides on a call from everything that it needs.
func (p Policy) Check(needs []Need) (verdict Verdict) {
	for _, need := range needs {
		switch {
		case need.Kind == Write && p.protected(need.Target):
			return Verdict{Ask: true, Guard: need.Target + " configures the agent or can run by itself."}
		case need.Kind != Effect && Secret(need.Target):
			return Verdict{Ask: true, Guard: need.Target + " may hold passwords or keys."}
		case need.Kind != Read:
			verdict.Ask = true
		}
	}
	return verdict
}
