package shell

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"deepagent/internal/permission"
	"deepagent/internal/vfs"
)

const (
	// streams are the devices that hold nothing.
	streams  = " /dev/null /dev/stdout /dev/stderr /dev/stdin /dev/zero /dev/urandom "
	maxLinks = 40
	maxPath  = 4096
	// maxLookups is enough for maxNames files that lie ten folders deep.
	maxLookups = 10 * maxNames
)

func (s *survey) redirect(redirect *syntax.Redirect, at places) {
	s.inside(redirect, at)
	if redirect.N != nil && strings.HasPrefix(redirect.N.Value, "{") {
		s.unclear(s.source(redirect)) // it sets a variable
	}
	if redirect.Op == syntax.Hdoc || redirect.Op == syntax.DashHdoc || redirect.Op == syntax.WordHdoc {
		return
	}
	target := s.word(redirect.Word, at)
	duplicates := redirect.Op == syntax.DplIn || redirect.Op == syntax.DplOut
	if target.fixed && (among(streams, target.value) || duplicates && strings.Trim(target.value, "0123456789-") == "") {
		return
	}
	// Bash makes connections of some names under /dev, and /proc/self is not ours.
	if !target.fixed || strings.HasPrefix(target.value, "/dev/") || strings.HasPrefix(filepath.Clean(target.value), "/proc/") {
		s.unclear(s.source(redirect))
	}
	if redirect.Op == syntax.RdrIn || redirect.Op == syntax.RdrInOut {
		s.secrets(target, at)
	}
	if redirect.Op == syntax.RdrIn {
		return
	}
	for _, name := range target.names {
		for _, file := range s.files(name, at) {
			s.need(permission.Need{Kind: permission.Write, Target: file})
		}
	}
}

// secrets notes the secret files that a word names, whole or as in
// --file=.env, HEAD:.env and @.env.
func (s *survey) secrets(w word, at places) {
	for _, name := range w.names {
		if s.err != nil {
			return
		}
		s.secret(name, w.vague, at)
		if cut := strings.LastIndexAny(name, "=:@"); cut >= 0 {
			s.secret(name[cut+1:], w.vague, at)
		}
	}
}

func (s *survey) secret(name string, vague bool, at places) {
	if name == "" {
		return
	}
	for _, file := range s.files(name, at) {
		if !permission.Secret(file) {
			continue
		}
		// Text such as row.key is a file's name only if there is such a file.
		_, err := os.Lstat(joined(s.workspace, file))
		if err == nil || vague || strings.HasPrefix(filepath.Base(file)+".", ".env.") {
			s.need(permission.Need{Kind: permission.Read, Target: file})
		}
	}
}

// files returns the targets that a name may mean: as written, and with links followed.
func (s *survey) files(name string, at places) (targets []string) {
	for _, dir := range at {
		path := joined(dir, name)
		targets = append(targets, s.target(filepath.Clean(path)), s.target(s.followed(path)))
	}
	return targets
}

func (s *survey) target(path string) string {
	path, _ = vfs.Within(s.workspace, path)
	return filepath.ToSlash(path)
}

// joined leaves ".." in place, since after a link it does not cancel the name before it.
func joined(dir, name string) string {
	if filepath.IsAbs(name) || strings.HasPrefix(name, "/") {
		return name
	}
	return dir + string(filepath.Separator) + name
}

// followed resolves links as opening the path would, even when its end does not exist yet.
func (s *survey) followed(path string) string {
	links := 0
	var follow func(path string) string
	follow = func(path string) string {
		dir, name := filepath.Split(strings.TrimRight(filepath.ToSlash(path), "/"))
		if dir == "" || name == "" || len(path) > maxPath || !s.mayLookUp(path) {
			return filepath.Clean(path)
		}
		dir = follow(dir)
		path = filepath.Join(dir, name)
		target, err := os.Readlink(path)
		if err != nil || links == maxLinks {
			return path
		}
		links++
		return follow(joined(dir, target))
	}
	return follow(path)
}

// mayLookUp counts a look at the disk, which costs more for a long path.
func (s *survey) mayLookUp(path string) bool {
	if s.lookups += 1 + len(path)/256; s.lookups > maxLookups {
		s.err = errors.New("The line names too many files. Name their folder, or work on fewer at a time.")
	}
	return s.err == nil
}
