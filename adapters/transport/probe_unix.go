//go:build unix

package transport

import (
	"net"
	"syscall"
)

// quietProbe peeks at the socket, which is non-blocking, so a quiet one answers EAGAIN at once.
func quietProbe(socket net.Conn) func() bool {
	raw, err := socket.(syscall.Conn).SyscallConn()
	var (
		first  [1]byte
		result error
	)
	peek := func(fd uintptr) { _, _, result = syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK) }
	return func() bool { return err == nil && raw.Control(peek) == nil && result == syscall.EAGAIN }
}
