//go:build !linux

package wire

import "net"

func wakeAt(net.Conn, int) {}
