package thread

// Mode says how much the agent may do.
type Mode string

// The modes.
const (
	Build Mode = "build"
	Plan  Mode = "plan"
	Ask   Mode = "ask"
)

// Modes lists them, the default first.
var Modes = []Mode{Build, Plan, Ask}

// Meaning says what the mode allows, for people and models alike.
func (m Mode) Meaning() string {
	switch m {
	case Plan:
		return "reading and planning only, with no changes and no commands"
	case Ask:
		return "conversation only, with no tools"
	}
	return "files can be changed and commands run"
}

// Notice announces a change to this mode.
func (m Mode) Notice() string {
	return "The chat is now in " + string(m) + " mode: " + m.Meaning() + "."
}
