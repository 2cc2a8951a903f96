package thread

// Task is a subagent's work in the background.
type Task struct {
	ID     string
	Agent  string
	Title  string
	Status TaskStatus
	Result string
}

// TaskStatus is how far a task has got.
type TaskStatus string

// The first three are open, the others final until the task is updated.
const (
	TaskPending     TaskStatus = "pending"
	TaskRunning     TaskStatus = "running"
	TaskWaiting     TaskStatus = "waiting" // for an approval
	TaskSuccess     TaskStatus = "success"
	TaskError       TaskStatus = "error"
	TaskCancelled   TaskStatus = "cancelled"
	TaskInterrupted TaskStatus = "interrupted" // on the remote server's side
	TaskTimeout     TaskStatus = "timeout"
)

// Open reports whether the task has yet to end.
func (s TaskStatus) Open() bool { return s == TaskPending || s == TaskRunning || s == TaskWaiting }
