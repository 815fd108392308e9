// Package loopback tells whether traffic to a host stays on this machine, and so may go without TLS.
package loopback

import "net"

// Is looks nothing up, so localhost is the only name that counts.
func Is(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
