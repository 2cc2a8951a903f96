package llm

import (
	"slices"
	"strings"
)

// NoIndex is the Index of a fragment that came without one.
const NoIndex = -1

// Fragment is a piece of a tool call. An empty field means "unchanged".
type Fragment struct {
	Index int // only a hint: servers repeat it, skip it and leave it out
	ID    string
	Name  string
	Args  string
}

// draft is a call that is still arriving.
type draft struct {
	id, wireID, name string
	index            int
	args             strings.Builder
	nest             nesting
	announced        bool
	// renamed is set when the name came again after whole arguments. It was an
	// echo, unless more arguments follow.
	renamed bool
}

// Call adds a fragment, and returns the ID of the call that it belongs to.
func (a *Assembler) Call(f Fragment) string {
	if f.ID == "" && f.Name == "" && f.Args == "" {
		if len(a.drafts) == 0 {
			return ""
		}
		return a.nearest(f).id
	}
	d := a.owner(f)
	if d == nil {
		d = a.begin(f)
	}
	if d.wireID == "" {
		d.wireID = f.ID
	}
	switch {
	case f.Name == d.name:
		d.renamed = d.nest.closed && f.Name != ""
	case d.args.Len() == 0 || d.name == "":
		d.name += f.Name
	}
	if _, known := a.tools[d.name]; !d.announced && d.name != "" && (known || f.Args != "") {
		a.announce(d)
	}
	d.args.WriteString(f.Args)
	d.nest.feed(f.Args)
	if f.Args != "" && d == a.shown {
		a.emit(Delta{CallArgs, f.Args})
	}
	return d.id
}

func (a *Assembler) begin(f Fragment) *draft {
	d := &draft{id: NewID("call"), index: f.Index}
	if len(a.drafts) > 0 && f.Name == "" && a.nearest(f).renamed {
		d.name = a.nearest(f).name
	}
	a.drafts = append(a.drafts, d)
	return d
}

func (a *Assembler) announce(d *draft) {
	if a.noCalls {
		return
	}
	d.announced, a.shown = true, d
	name := d.name
	if tool, ok := a.tools.find(name); ok {
		name = tool.Name
	}
	a.emit(Delta{CallStart, name})
	if d.args.Len() > 0 {
		a.emit(Delta{CallArgs, d.args.String()})
	}
}

// nearest is the latest call with the fragment's id and index, failing that
// with one of them, and failing that the last call.
func (a *Assembler) nearest(f Fragment) *draft {
	best, bestScore := a.drafts[len(a.drafts)-1], 0
	for _, d := range slices.Backward(a.drafts) {
		score := 0
		if f.ID == "" || d.wireID == f.ID {
			score += 2
		}
		if f.Index == NoIndex || d.index == f.Index {
			score++
		}
		if score == 3 {
			return d
		}
		if score > bestScore {
			best, bestScore = d, score
		}
	}
	return best
}

// owner returns the call that a fragment continues, or nil if it starts one.
func (a *Assembler) owner(f Fragment) *draft {
	if len(a.drafts) == 0 {
		return nil
	}
	d := a.nearest(f)
	newID := f.ID != "" && d.wireID != "" && f.ID != d.wireID
	newIndex := f.Index != NoIndex && f.Index != d.index
	hasArgs := strings.TrimSpace(f.Args) != ""
	var starts bool
	switch {
	case f.Name == "" && d.nest.closed:
		starts = newID || hasArgs && (d.renamed || newIndex)
	case f.Name == "": // some servers give every fragment a new id or index
		starts = newID && f.Args == ""
	case newID || newIndex:
		starts = true
	case d.name == "":
	case f.Name == d.name:
		starts = d.nest.closed && hasArgs
	default: // another tool, or the rest of this one's name
		_, whole := a.tools[d.name]
		_, joined := a.tools[d.name+f.Name]
		starts = d.args.Len() > 0 || whole && !joined
	}
	if starts {
		return nil
	}
	return d
}

// calls finishes the drafts. When the reply was cut short, a last call with no
// arguments yet is not a call without arguments.
func (a *Assembler) calls(cut bool) []Call {
	var calls []Call
	for i, d := range a.drafts {
		if i > 0 && d.repeats(a.drafts[i-1]) {
			continue
		}
		call := Call{ID: d.id, WireID: d.wireID, Name: d.name}
		if tool, ok := a.tools.find(d.name); ok {
			call.Name = tool.Name
		}
		call.Args, call.Fault = parseArgs(d.args.String())
		switch {
		case d.name == "":
			call.Name, call.Fault = "unnamed", faultNoName
		case cut && i == len(a.drafts)-1 && !d.nest.closed:
			call.Fault = faultCut
		}
		if call.Fault != "" {
			call.Args, call.Raw = []byte(noArgs), d.args.String()
		}
		calls = append(calls, call)
	}
	return calls
}

// repeats reports a call that the server sent a second time, whole.
func (d *draft) repeats(before *draft) bool {
	return d.wireID != "" && d.wireID == before.wireID && d.index == before.index &&
		d.name == before.name && d.args.String() == before.args.String()
}
