package thread

// Draft is the reply that a model is writing. It is not in the log: when it is
// finished, a Replied with the same ID takes its place. Under one ID, Reasoning
// and Text only grow.
type Draft struct {
	ID        string
	Reasoning string
	Text      string
	Call      string // the tool whose arguments are being written
	CallBytes int
	Wait      Wait
	Output    Output
}

// Output is the end of what a running call has printed.
type Output struct{ Call, Text string }

// Wait names what a run is waiting for.
type Wait struct {
	For   string // such as "Loading the model"; empty while tokens flow
	Since int64  // Unix milliseconds, or zero for a wait that shows no clock
	Until int64  // when a timed wait ends, or zero
	Place int    // in the queue for the model, or zero
}

// Update is what a follower has not yet seen of one thread.
type Update struct {
	// Child is empty for the followed thread, else the call that runs the subagent.
	Child  string
	Events []Event
	Draft  Draft
}
