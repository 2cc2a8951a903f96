//go:build unix && !linux

package sandbox

import "os/exec"

func landlockLevel() int { return 0 }

func (b *Box) startConfined(cmd *exec.Cmd, _ string) error { return cmd.Start() }

// watchStrays does nothing where there is no /proc to find them in.
func watchStrays(string) func(leader int) { return func(int) {} }
