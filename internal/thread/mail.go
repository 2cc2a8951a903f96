package thread

// Mail is how anyone but the lease holder changes a thread: it waits in the
// thread's inbox until the holder moves it into the log.
type Mail struct {
	// Key is unique within the thread for ever, so that a repeated message or
	// a second answer to one request is refused.
	Key string
	// Run, when set, makes the mail wait for a run of its own with this id.
	// Otherwise it joins the run that is going, if there is one.
	Run string
	// From, when set, is the position that the run continues from.
	From *int64
	Body Body
}

// Stop is mail that ends a run: the one named, else the one that is going or
// has paused.
type Stop struct {
	Run string `json:"run,omitempty"`
	// Drop discards the run's mail if the run has yet to start.
	Drop bool `json:"drop,omitempty"`
	// Undo also returns the thread to where it stood before the run.
	Undo bool `json:"undo,omitempty"`
}

// Ends reports whether the Stop is meant for this run.
func (s *Stop) Ends(run string) bool { return s.Run == "" || s.Run == run }

// Resume is mail that starts a run without a message: to retry, to go on past
// a limit, to regenerate an answer or to compact the context.
type Resume struct {
	Compact bool `json:"compact,omitempty"`
	Listed  bool `json:"listed,omitempty"` // see RunStarted.Listed
}

// Kind names the body in storage.
func (*Stop) Kind() string { return "stop" }

// Kind names the body in storage.
func (*Resume) Kind() string { return "resume" }

// Mail returns the envelope in which a message is taken once.
func (s *Said) Mail() Mail { return Mail{Key: "said:" + s.ID, Body: s} }

// Mail returns the envelope in which only the first answer arrives.
func (a *Answered) Mail() Mail { return Mail{Key: "answer:" + a.ID, Body: a} }
