package thread

import (
	"encoding/json"
	"slices"
	"strings"

	"deepagent/internal/llm"
)

// Result is what a tool call came to: text for the model, a view for the page,
// and what the thread should remember.
type Result struct {
	Text   string      `json:"text"`
	Failed bool        `json:"failed,omitempty"`
	Images []llm.Image `json:"images,omitempty"`
	View   View        `json:"view,omitzero"`
	// Seen maps each file that the call read or wrote to a hash of its content.
	Seen map[string]string `json:"seen,omitempty"`
	// Todos, when not nil, replaces the task list.
	Todos []Todo `json:"todos,omitzero"`
	// State is a JSON merge patch for the shared state.
	State json.RawMessage `json:"state,omitempty"`
	// Loaded names tools that are offered to the model from now on.
	Loaded []string `json:"loaded,omitempty"`
	// Tell is all that the model hears of a command: see Said.Aside.
	Tell string `json:"tell,omitempty"`
}

// View is what the page shows of a call, besides its text.
type View struct {
	Summary string   `json:"summary,omitempty"` // a few words, such as "12 files" or "+3 −1"
	Path    string   `json:"path,omitempty"`    // the file that was read or changed
	Diff    string   `json:"diff,omitempty"`    // unified diff of a change to Path
	Created bool     `json:"created,omitempty"` // Path did not exist before
	Files   []string `json:"files,omitempty"`   // the files that a subagent or a command changed
	// Past means that Parts shows earlier changes, which the call did not make.
	Past bool `json:"past,omitempty"`
	// Parts holds one view for each file of a change to several. Path and Diff are then empty.
	Parts   []View `json:"parts,omitempty"`
	Deleted bool   `json:"deleted,omitempty"` // the change removes Path
	Caution string `json:"caution,omitempty"` // what to know before approving, such as that there is no sandbox
}

// Todo is one entry of the agent's task list.
type Todo struct {
	Content string `json:"content"`
	Status  string `json:"status" enum:"pending,in_progress,completed"`
}

// Changed returns the files that the call changed.
func (r Result) Changed() []string {
	paths := slices.Clone(r.View.Files)
	for _, view := range append([]View{r.View}, r.View.Parts...) {
		if !r.Failed && !r.View.Past && !view.Deleted && (view.Diff != "" || view.Created) {
			paths = append(paths, view.Path)
		}
	}
	return paths
}

// Edits returns the lines that a view adds and removes, without what surrounds them.
func (v View) Edits() (lines []string) {
	for _, view := range append([]View{v}, v.Parts...) {
		for line := range strings.Lines(view.Diff) {
			if line[0] == '+' || line[0] == '-' {
				lines = append(lines, view.Path+line)
			}
		}
	}
	return lines
}

// Completed counts the entries that are done.
func Completed(todos []Todo) (count int) {
	for _, todo := range todos {
		if todo.Status == "completed" {
			count++
		}
	}
	return count
}
