package repo

import (
	"os/exec"
	"strconv"
)

// detach keeps ssh from asking on the console, unless the user has a command of their own.
func detach(cmd *exec.Cmd) {
	cmd.Env = append([]string{"GIT_SSH_COMMAND=ssh -o BatchMode=yes"}, cmd.Env...)
	cmd.Cancel = func() error { return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() }
}
