package trust

import (
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"deepagent/internal/config"
)

// orphanTime is how long from its start a command counts as running when its
// server has died, since it may live on.
const orphanTime = 10 * time.Minute

// Command notes what the settings files hold, and must be called before a
// command starts in dir. Until done is called, changes to them are held. If it
// fails, the command must not run.
func (k *Keeper) Command(dir string) (done func(), err error) {
	var id int
	alive := k.commandLock()
	err = k.update(func(s *state) error {
		k.locate(s)
		for _, path := range slices.Concat(k.own, k.projects, []string{filepath.Join(realDir(dir), config.ProjectFile)}) {
			if _, noted := s.Before[path]; !noted {
				s.Before[path] = contentOf(path)
			}
		}
		s.Commands++
		id = s.Commands
		s.Running[id] = time.Now()
		return alive.RLock()
	})
	if err != nil {
		_ = alive.Close()
		return nil, err
	}
	return sync.OnceFunc(func() {
		defer alive.Close()
		err := k.update(func(s *state) error {
			delete(s.Running, id)
			return nil
		})
		if err != nil {
			slog.Warn("cannot record the end of a command", "error", err)
		}
	}), nil
}

// commandLock is shared by all running commands. The system frees it when their server dies.
func (k *Keeper) commandLock() *flock.Flock {
	return flock.New(filepath.Join(k.dataDir, "commands.lock"))
}

// settle lets go of the files that are as they were, once no command is running.
func (k *Keeper) settle(s *state) {
	for id, start := range s.Running {
		if time.Since(start) > orphanTime {
			lock := k.commandLock()
			if free, _ := lock.TryLock(); free {
				delete(s.Running, id)
			}
			_ = lock.Close()
		}
	}
	if len(s.Running) == 0 {
		maps.DeleteFunc(s.Before, func(path string, before content) bool { return before.equal(contentOf(path)) })
	}
}

// inForce is what a file counts as holding.
func (s *state) inForce(path string) content {
	if before, noted := s.Before[path]; noted {
		return before
	}
	return contentOf(path)
}

// changed returns what a file holds now, if that is not in force.
func (s *state) changed(path string) (now content, changed bool) {
	before, noted := s.Before[path]
	if !noted {
		return now, false
	}
	now = contentOf(path)
	return now, !now.equal(before)
}

func (s *state) warnOfChange(path string) []config.Problem {
	now, changed := s.changed(path)
	if !changed {
		return nil
	}
	message := whatHappened(s.Before[path], now) + " while a command was running, so the earlier settings stay in force " +
		"until an administrator accepts the change on the page, or the file is put back"
	return []config.Problem{{File: path, Message: message, Warning: true}}
}

func whatHappened(before, now content) string {
	switch {
	case before.Target != now.Target:
		return "was made to lead to " + visible(now.Target)
	case now.Missing:
		return "was deleted"
	case now.Fault != "":
		return fmt.Sprintf("became unreadable (%s)", now.Fault)
	case before.Missing:
		return "was created"
	}
	return "was changed"
}

// change is the hold on a file that a command changed, or nil.
func (s *state) change(path string, mask func(string) string) *pending {
	now, changed := s.changed(path)
	if !changed {
		return nil
	}
	before, dir := s.Before[path], filepath.Dir(path)
	return &pending{
		ID: holdID(dir, "change", path, before, now), Dir: dir, File: path, ByCommand: true,
		Summary: fmt.Sprintf("%s %s while a command was running. The earlier settings stay in force.", filepath.Base(path), whatHappened(before, now)),
		Diff:    mask(diff(path, before, now)),
		accept: func() {
			s.Before[path] = now // what came after it is held in its turn
			if filepath.Base(path) == config.ProjectFile {
				s.acceptAdded(dir, before, now)
			}
		},
	}
}
