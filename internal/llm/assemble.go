package llm

import (
	"slices"
	"strings"
)

const spaces = " \t\r\n"

// Assembler builds one reply from the pieces of a stream, whatever their wire
// format. How the stream was split never changes the reply.
type Assembler struct {
	// The reader of the stream fills these in.
	Usage  Usage
	Finish Finish
	Native *Native

	// OpenThought says that the template ends the prompt with <think>, so that
	// replies hold only the closing tag. Set beforehand it spares a Reset; End
	// sets it to what this reply showed.
	OpenThought bool

	emit    func(Delta)
	tools   toolset
	noCalls bool

	text, reasoning strings.Builder
	scanner

	drafts  []*draft
	shown   *draft // the call that CallArgs deltas belong to
	printed []Call
	garbled bool // the text held a call that cannot be recovered
}

// NewAssembler starts the reply to a request.
func NewAssembler(request Request, emit func(Delta)) *Assembler {
	return &Assembler{emit: emit, tools: newToolset(request.Tools), noCalls: request.NoCalls}
}

// Reasoning adds reasoning that the server has itself told from the answer.
func (a *Assembler) Reasoning(piece string) {
	if piece != "" {
		a.settle()
		a.think(piece)
	}
}

func (a *Assembler) think(piece string) {
	if a.reasoning.Len() == 0 {
		piece = strings.TrimLeft(piece, spaces)
	}
	if piece != "" {
		a.reasoning.WriteString(piece)
		a.emit(Delta{Reasoning, piece})
	}
}

func (a *Assembler) say(piece string) {
	if piece == "" {
		return
	}
	a.text.WriteString(piece)
	if a.presumesThought() {
		a.emit(Delta{Reasoning, piece})
	} else {
		a.emit(Delta{Text, piece})
	}
}

func (a *Assembler) presumesThought() bool { return a.OpenThought && !a.settled }

// settle records that the text so far is the answer: no closing tag can turn
// it into reasoning any more.
func (a *Assembler) settle() {
	if a.settled {
		return
	}
	wrong := a.OpenThought && a.text.Len() > 0
	a.settled, a.OpenThought = true, false
	if wrong {
		a.replay()
	}
}

// closeThought turns the text so far into reasoning.
func (a *Assembler) closeThought() {
	wrong := !a.OpenThought && a.text.Len() > 0
	a.reasoning.WriteString(a.text.String())
	a.text.Reset()
	a.settled, a.OpenThought = true, true
	a.printed, a.garbled = nil, false // a call that was only thought of
	if wrong {
		a.replay()
	}
}

func (a *Assembler) replay() {
	a.emit(Delta{Kind: Reset})
	for _, delta := range []Delta{{Reasoning, a.reasoning.String()}, {Text, a.text.String()}} {
		if delta.Text != "" {
			a.emit(delta)
		}
	}
	for _, d := range a.drafts {
		if d.announced {
			a.announce(d)
		}
	}
}

// Partial is the reply of a stream that failed: what was shown, and no calls.
func (a *Assembler) Partial() Reply {
	message := Message{Role: Assistant, Text: a.text.String(), Reasoning: a.reasoning.String()}
	if a.presumesThought() {
		message.Text, message.Reasoning = "", message.Text
	}
	return Reply{Message: message, Usage: a.Usage}
}

// End finishes a stream that ended properly. Its only error is a BadCall.
func (a *Assembler) End() (Reply, error) {
	a.scan(a.held.String(), true)
	if !a.presumesThought() || a.Finish != Length {
		a.settle()
	}
	reply := a.Partial()
	reply.Finish, reply.Native = a.Finish, a.Native
	switch {
	case a.noCalls:
	case len(a.drafts) > 0:
		for _, d := range a.drafts {
			if !d.announced && d.name != "" {
				a.announce(d)
			}
		}
		reply.Calls = a.calls(a.Finish != "")
	case a.garbled && a.Finish == Length:
		return reply, &Error{Cause: BadCall, Message: "The model ran out of room in the middle of a tool call; ask for the work in smaller pieces."}
	case a.garbled || a.calledInThought(reply):
		return reply, &Error{Cause: BadCall, Message: "The model wrote a tool call as text that cannot be run; try again, or use a model that is better at tools."}
	default:
		reply.Calls = slices.Clip(a.printed)
		for _, call := range a.printed {
			a.emit(Delta{CallStart, call.Name})
			a.emit(Delta{CallArgs, string(call.Args)})
		}
	}
	return reply, nil
}

// calledInThought reports a model that made its call without leaving its
// reasoning. Such a call is not run, but the reply is not just empty either.
func (a *Assembler) calledInThought(reply Reply) bool {
	return len(a.tools) > 0 && reply.Text == "" && len(a.printed) == 0 &&
		strings.HasSuffix(strings.TrimRight(reply.Reasoning, spaces), "</tool_call>")
}
