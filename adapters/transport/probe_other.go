//go:build !unix

package transport

import (
	"errors"
	"net"
	"os"
	"time"
)

// quietProbe reads for a moment. A byte that it takes is no loss, since such a connection is dropped.
func quietProbe(socket net.Conn) func() bool {
	return func() bool {
		_ = socket.SetReadDeadline(time.Now().Add(time.Millisecond))
		_, err := socket.Read(make([]byte, 1))
		return errors.Is(err, os.ErrDeadlineExceeded) && socket.SetReadDeadline(time.Time{}) == nil
	}
}
