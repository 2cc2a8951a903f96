//go:build !windows

package child

import (
	"io"
	"os"
	"os/exec"
	"syscall"
)

// watchdogScript waits for its input to close, which the kernel sees to however
// we die, and then ends the process group that it is in. Linux's parent-death
// signal would reach only the wrapper, such as npx, and macOS has none.
const watchdogScript = `trap '' TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0`

// group is a server's process group.
type group struct {
	id       int
	watchdog *exec.Cmd
	lifeline io.Closer
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &group{id: cmd.Process.Pid}
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.Dir, watchdog.Env = "/", []string{"PATH=" + os.Getenv("PATH")}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	// Without a shell the server still runs, and still sees its input close.
	if lifeline, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		g.watchdog, g.lifeline = watchdog, lifeline
	}
	return g, nil
}

func (g *group) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }

func (g *group) kill() {
	_ = syscall.Kill(-g.id, syscall.SIGKILL)
	if g.watchdog != nil {
		g.lifeline.Close()
		_ = g.watchdog.Wait() // it was in the group
	}
}
