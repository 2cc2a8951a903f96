//go:build !windows

package repo

import (
	"os/exec"
	"syscall"
)

// detach gives a program a session of its own, where ssh finds no terminal to ask on.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
