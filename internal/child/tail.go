package child

import (
	"strings"
	"sync"
)

// Tail keeps the end of what a server's processes wrote to stderr.
type Tail struct {
	mu    sync.Mutex
	text  []byte
	fresh int // how much the latest process has written
}

func (t *Tail) Write(p []byte) (int, error) {
	const kept = 4096
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text, t.fresh = append(t.text, p[max(len(p)-kept, 0):]...), t.fresh+len(p)
	t.text = t.text[max(len(t.text)-kept, 0):]
	return len(p), nil
}

func (t *Tail) newProcess() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fresh = 0
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.text), ""))
}

// lastWords picks the line that best explains the latest process's end. Node
// and npm follow the error with a stack, a version or the path of a log.
func (t *Tail) lastWords() (words string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	named := false
	for line := range strings.Lines(strings.ToValidUTF8(string(t.text[max(len(t.text)-t.fresh, 0):]), "")) {
		isError := strings.Contains(line, "Error:") || strings.HasPrefix(line, "npm error code")
		if strings.TrimSpace(line) != "" && (isError || !named) {
			words, named = line, isError
		}
	}
	return words
}
