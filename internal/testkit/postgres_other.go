//go:build !unix

package testkit

import "os/exec"

func dropRoot(*exec.Cmd) error { return nil }
