package files

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// listing gathers lines from many goroutines, and keeps the first in order of
// key that fit in a result. Its memory does not grow with what is left out.
type listing struct {
	room int

	mu     sync.Mutex
	groups []group
	bytes  int
	total  int    // lines offered, kept or not
	cutoff string // once full, the key from which nothing more can fit
}

type group struct {
	key   string
	lines []string
}

// wants reports whether lines under this key might still be shown.
func (l *listing) wants(key string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cutoff == "" || key < l.cutoff
}

// add offers the first lines of total that belong under a key.
func (l *listing) add(key string, total int, lines ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total += total
	if l.cutoff != "" && key > l.cutoff {
		return
	}
	l.groups = append(l.groups, group{key, lines})
	for _, line := range lines {
		l.bytes += len(line) + 1
	}
	if l.bytes > 4*l.room {
		l.trim()
	}
}

func (l *listing) trim() {
	slices.SortFunc(l.groups, func(a, b group) int { return strings.Compare(a.key, b.key) })
	l.bytes = 0
	for g, group := range l.groups {
		for i, line := range group.lines {
			if l.bytes+len(line)+1 > l.room {
				l.groups, l.cutoff = l.groups[:g+1], group.key
				l.groups[g].lines = group.lines[:i]
				return
			}
			l.bytes += len(line) + 1
		}
	}
}

// text returns the lines that fit, then how many did not and what to do about it.
func (l *listing) text(noun, advice string) string {
	l.trim()
	var lines []string
	for _, group := range l.groups {
		lines = append(lines, group.lines...)
	}
	if len(lines) < l.total {
		lines = append(lines, fmt.Sprintf("[Showing %d of %s. %s]", len(lines), count(l.total, noun), advice))
	}
	return strings.Join(lines, "\n")
}
