package files

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// automatonRoom is about the most memory that one automaton takes.
const automatonRoom = 4 << 20

// automaton says whether a line matches, at the cost of one table lookup a
// byte. Package regexp works out every step afresh; this remembers the steps of
// the same program as it meets them. It serves one goroutine at a time.
type automaton struct {
	program *syntax.Prog
	states  map[string]*state
	start   *state
	room    int
}

// state is where the program may be between two characters.
type state struct {
	ascii [utf8.RuneSelf]*state // the entry for \n is the end of the line
	other map[rune]*state
	at    []uint32
	last  rune // stands for the character before: -1 for none, 'a' for a word's, else ' '
}

// matched is the state after any match.
var matched = new(state)

func newAutomaton(program *syntax.Prog) *automaton {
	return &automaton{program: program, states: map[string]*state{}, start: &state{last: -1}, room: automatonRoom}
}

// match gives no answer for a line that needs more states than there is room for.
func (a *automaton) match(line []byte) (matches, known bool) {
	s, done := a.start, matched
	for i := 0; i < len(line); {
		if c := line[i]; c < utf8.RuneSelf && s.ascii[c] != nil {
			s, i = s.ascii[c], i+1
		} else {
			r, size := utf8.DecodeRune(line[i:])
			if s, i = a.after(s, r), i+size; s == nil {
				return false, false
			}
		}
		if s == done {
			return true, true
		}
	}
	s = a.after(s, '\n')
	return s == done, s != nil
}

// after returns the state that a character leads to, or nil for want of room.
func (a *automaton) after(s *state, r rune) *state {
	if r < utf8.RuneSelf {
		if s.ascii[r] == nil && a.room > 0 {
			s.ascii[r] = a.step(s, r)
		}
		return s.ascii[r]
	}
	next := s.other[r]
	if next == nil && a.room > 0 {
		if s.other == nil {
			s.other = map[rune]*state{}
		}
		next = a.step(s, r)
		s.other[r] = next
	}
	return next
}

func (a *automaton) step(from *state, r rune) *state {
	if r == '\n' {
		r = -1
	}
	a.room -= 32 + len(a.program.Inst)/16 // a huge program pays for its time too
	holds := syntax.EmptyOpContext(from.last, r)
	seen := make([]bool, len(a.program.Inst))
	var at []uint32
	for todo := append(slices.Clone(from.at), uint32(a.program.Start)); len(todo) > 0; {
		pc := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				todo = append(todo, inst.Out)
			}
		default:
			if inst.MatchRune(r) {
				at = append(at, inst.Out)
			}
		}
	}
	return a.state(at, r)
}

// state returns the one state for these places in the program.
func (a *automaton) state(at []uint32, last rune) *state {
	kind := ' '
	if syntax.IsWordChar(last) {
		kind = 'a'
	}
	slices.Sort(at)
	at = slices.Compact(at)
	key := []byte{byte(kind)}
	for _, pc := range at {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	s := a.states[string(key)]
	if s == nil {
		s = &state{at: at, last: kind}
		a.states[string(key)] = s
		a.room -= 8*len(s.ascii) + 2*len(key)
	}
	return s
}
