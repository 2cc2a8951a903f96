package cli

import (
	"runtime/debug"
)

// release is set by the release build, with -ldflags "-X deepagent/internal/cli.release=v1.2.3".
var release string

// version names this build. Without a release, Go derives one from the checkout's tag or commit.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
