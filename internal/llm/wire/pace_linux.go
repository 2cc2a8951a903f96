package wire

import (
	"net"
	"syscall"
)

// wakeAt has the kernel tell nobody of a socket's data until there is this much.
func wakeAt(conn net.Conn, bytes int) {
	if raw, err := conn.(syscall.Conn).SyscallConn(); err == nil { // only a closed socket fails
		_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
	}
}
