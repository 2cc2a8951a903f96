// Command deepagent puts a tool-using agent behind a chat page.
package main

import (
	"embed"
	"os"

	"deepagent/internal/cli"
)

// starter is what `deepagent init` writes, and what the demo runs on.
//
//go:embed deepagent.toml chainlit.toml skills prompts
var starter embed.FS

func main() {
	os.Exit(cli.Main(os.Args[1:], cli.System(starter)))
}
