package thread

import "deepagent/internal/llm"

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
	// Loaded names tools that are offered to the model from now on.
	Loaded []string `json:"loaded,omitempty"`
}

// View is what the page shows of a call, besides its text.
type View struct {
	Summary string   `json:"summary,omitempty"` // a few words, such as "12 files" or "+3 −1"
	Path    string   `json:"path,omitempty"`    // the file that was read or changed
	Diff    string   `json:"diff,omitempty"`    // unified diff of a change to Path
	Created bool     `json:"created,omitempty"` // Path did not exist before
	Files   []string `json:"files,omitempty"`   // the files that a subagent changed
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
	if !r.Failed && (r.View.Diff != "" || r.View.Created) {
		return []string{r.View.Path}
	}
	return r.View.Files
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
