//go:build unix

package snapshot

import "golang.org/x/sys/unix"

// directory looks up names in an open folder, which takes half the time of
// looking up whole paths.
type directory int

func openDirectory(path string) (directory, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	return directory(fd), err
}

func (d directory) close() { _ = unix.Close(int(d)) }

func lstat(path string) (stamp, error) { return directory(unix.AT_FDCWD).lstat(path) }

func (d directory) lstat(name string) (stamp, error) {
	var stat unix.Stat_t
	if err := unix.Fstatat(int(d), name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return stamp{}, err
	}
	mode := uint32(modeOmitted)
	switch kind := uint32(stat.Mode & modeKind); kind { //nolint:unconvert // it is narrower on macOS
	case modeFile:
		mode = kind | uint32(stat.Mode&0o777) //nolint:unconvert // likewise
	case modeDir, modeLink:
		mode = kind
	}
	return stamp{mode, stat.Size, stat.Ino, stat.Mtim.Nano(), stat.Ctim.Nano()}, nil
}
