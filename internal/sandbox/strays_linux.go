package sandbox

import (
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// maxSweeps bounds the chase after processes that fork as fast as they are killed.
const maxSweeps = 50

// watchStrays is called before a command starts. The function that it returns
// kills the command's processes that left its group, as timeout(1) and daemons
// do. They are known by their session, or by the temp folder in their environment.
func watchStrays(temp string) func(leader int) {
	settled := map[int]bool{}
	for _, pid := range processes() {
		settled[pid] = true
	}
	mark := []byte("TMPDIR=" + temp + "\x00")
	ours := func(pid, leader int) bool {
		if session, _ := unix.Getsid(pid); session == leader {
			return true
		}
		if settled[pid] {
			return false
		}
		env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
		return bytes.Contains(env, mark)
	}
	return func(leader int) {
		killed := map[int]bool{}
		for range maxSweeps {
			before := len(killed)
			for _, pid := range processes() {
				if !killed[pid] && ours(pid, leader) {
					killed[pid] = true
					_ = unix.Kill(pid, unix.SIGKILL) // it may have ended by itself
				}
			}
			if len(killed) == before {
				return
			}
		}
	}
}

func processes() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
