package sandbox

import (
	"fmt"
	"os/exec"
	"runtime"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Sets of Landlock's rights on files.
const (
	mayList  = ll.AccessFSReadDir
	mayRead  = mayList | ll.AccessFSReadFile | ll.AccessFSExecute
	mayWrite = mayRead | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym |
		ll.AccessFSRefer | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
	// fileRights are the ones that the kernel accepts for anything but a folder.
	fileRights = ll.AccessFSReadFile | ll.AccessFSExecute | ll.AccessFSWriteFile | ll.AccessFSTruncate |
		ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
)

// keptCapabilities are what root needs for ordinary work on files. Others lead
// around Landlock, such as into the environment of another process.
const keptCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID | 1<<unix.CAP_NET_BIND_SERVICE

func landlockLevel() int {
	level, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return level
}

// governed returns all that this kernel can deny and that we want denied.
func (b *Box) governed() ll.RulesetAttr {
	since := func(level int, rights uint64) uint64 {
		if b.level < level {
			return 0
		}
		return rights
	}
	attr := ll.RulesetAttr{
		HandledAccessFS: (ll.AccessFSRefer - 1) | since(levelRefer, ll.AccessFSRefer) | since(levelTruncate, ll.AccessFSTruncate) |
			since(levelDevices, ll.AccessFSIoctlDev) | since(levelSockets, ll.AccessFSResolveUnix),
		Scoped: since(levelSignals, ll.ScopeSignal|ll.ScopeAbstractUnixSocket),
	}
	if b.options.Settings.NoNetwork {
		attr.HandledAccessNet = since(levelTCP, ll.AccessNetBindTCP|ll.AccessNetConnectTCP) |
			since(levelUDP, ll.AccessNetBindUDP|ll.AccessNetConnectSendUDP)
	}
	return attr
}

// startConfined starts the command from a thread that has confined itself,
// which spares starting this whole program again to do so.
func (b *Box) startConfined(cmd *exec.Cmd, temp string) error {
	if !b.Confined() {
		return cmd.Start()
	}
	attr := b.governed()
	ruleset, err := ll.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return fmt.Errorf("making the sandbox: %w", err)
	}
	defer unix.Close(ruleset)
	for _, grant := range b.grants(temp) {
		grant.addTo(ruleset, attr.HandledAccessFS)
	}
	onDisposableThread(func() {
		if err = confineThread(ruleset); err == nil {
			err = cmd.Start()
		}
	})
	return err
}

// addTo passes over a path that is missing or cannot take a rule: it stays closed.
func (g grant) addTo(ruleset int, governed uint64) {
	fd, err := unix.Open(g.path, unix.O_PATH|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		governed &= fileRights
	}
	_ = ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{AllowedAccess: g.rights & governed, ParentFd: fd}, 0)
}

// confineThread restricts the calling thread and what it starts, for good.
func confineThread(ruleset int) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("giving up new privileges: %w", err)
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return fmt.Errorf("reading capabilities: %w", err)
	}
	kept := [2]unix.CapUserData{{Effective: held[0].Effective & keptCapabilities, Permitted: held[0].Permitted & keptCapabilities}}
	if err := unix.Capset(&header, &kept[0]); err != nil {
		return fmt.Errorf("giving up capabilities: %w", err)
	}
	if err := ll.LandlockRestrictSelf(ruleset, 0); err != nil {
		return fmt.Errorf("entering the sandbox: %w", err)
	}
	return nil
}

// onDisposableThread does the work on a thread that nothing uses afterwards,
// and returns once that thread is gone. While it lives it shares a sandbox
// with the command, which could read the server's memory through it; so the
// launcher holds the command back until then.
func onDisposableThread(work func()) {
	server, thread := unix.Getpid(), 0
	<-inBackground(func() {
		runtime.LockOSThread() // a goroutine that ends locked takes its thread with it
		if unix.Gettid() == server {
			// Go never ends the main thread. Holding it sends the work to another.
			defer runtime.UnlockOSThread()
			onDisposableThread(work)
			return
		}
		thread = unix.Gettid()
		work()
	})
	for thread != 0 && unix.Tgkill(server, thread, 0) == nil {
		time.Sleep(50 * time.Microsecond)
	}
}
