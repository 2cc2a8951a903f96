//go:build unix

package sandbox

import (
	"os"
	"os/exec"
	"syscall"
)

// launcher waits for a line on descriptor 3 and then becomes the shell. It
// leaves a watcher on that descriptor, which closes when the server dies,
// however it dies. The watcher then kills the other groups of its session
// (where there is a /proc to find them in) and its own.
const launcher = `read -r go <&3 || exit
( (
	read -r gone <&3
	for stat in /proc/[0-9]*/stat; do
		read -r fields <"$stat" && set -- ${fields##*") "} && [ "$4" = $$ ] && [ "$3" != $$ ] && kill -s KILL -- "-$3"
	done
	kill -s KILL 0
) >/dev/null 2>&1 & )
exec "$@" 3<&-`

// start starts the command in a session of its own, which also keeps it from
// the server's terminal. It returns what kills it and all that it started.
func (b *Box) start(cmd *exec.Cmd, temp string) (kill func(), err error) {
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", launcher, "sh"}, cmd.Args...)
	cmd.ExtraFiles = []*os.File{watched}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	killStrays := watchStrays(temp)
	if err := b.startConfined(cmd, temp); err != nil {
		lifeline.Close()
		return nil, err
	}
	leader := cmd.Process.Pid
	_, _ = lifeline.WriteString("\n") // a launcher that is gone shows in the exit code
	return func() {
		_ = syscall.Kill(-leader, syscall.SIGKILL) // the group may be empty
		killStrays(leader)
		lifeline.Close()
	}, nil
}

// exitCode counts a death by signal as shells do.
func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
