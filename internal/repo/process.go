package repo

import (
	"bytes"
	"cmp"
	"context"
	"os/exec"
	"strings"
	"time"
)

// command prepares a program that has no terminal, and ends with its children when ctx does.
func command(ctx context.Context, env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.WaitDelay = env, time.Second
	detach(cmd)
	return cmd
}

// run returns the last things that a program said, leaving out the lines that take accepts.
func run(cmd *exec.Cmd, take func(line string) bool) (string, error) {
	out := &lastLines{take: take}
	cmd.Stdout, cmd.Stderr = out, out
	err := cmd.Run()
	_, _ = out.Write([]byte("\n"))
	if err != nil {
		return cmp.Or(strings.Join(out.kept, " "), err.Error()), err
	}
	return "", nil
}

const (
	linesKept   = 6
	longestLine = 4 << 10
)

// lastLines splits output at both kinds of line end: progress is redrawn after a carriage return.
type lastLines struct {
	take    func(string) bool
	partial []byte
	kept    []string
}

func (l *lastLines) Write(data []byte) (int, error) {
	l.partial = append(l.partial, data...)
	for {
		end := bytes.IndexAny(l.partial, "\r\n")
		if end < 0 {
			l.partial = l.partial[:min(len(l.partial), longestLine)]
			return len(data), nil
		}
		if line := strings.TrimSpace(string(l.partial[:min(end, longestLine)])); line != "" && !l.take(line) {
			l.kept = append(l.kept[max(0, len(l.kept)+1-linesKept):], sentence(line))
		}
		l.partial = l.partial[end+1:]
	}
}

// sentence words one of git's fatal errors so that another line can follow it.
func sentence(line string) string {
	if reason, fatal := strings.CutPrefix(line, "fatal: "); fatal {
		return strings.TrimSuffix(reason, ".") + "."
	}
	return line
}
