// Package permission decides whether a tool call may run without asking. It
// does no I/O: tools say what a call would touch, and the agent asks here.
package permission

// Kind is a way of touching something.
type Kind string

// What a call can need.
const (
	Read   Kind = "read"   // read the file Target
	Write  Kind = "write"  // change the file Target
	Effect Kind = "effect" // anything with effects that we cannot see, such as an MCP tool
)

// Need is one thing that a call would do. A file's Target is its path with
// links resolved: relative to the workspace when inside it, else absolute.
type Need struct {
	Kind   Kind
	Target string
}
