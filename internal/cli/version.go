package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/alecthomas/kong"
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

type versionFlag bool

// BeforeReset is called by the parser before it asks for a command's arguments.
func (versionFlag) BeforeReset(parser *kong.Kong) error {
	fmt.Fprintf(parser.Stdout, "deepagent %s %s/%s %s\n", version(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	parser.Exit(0)
	return nil
}
