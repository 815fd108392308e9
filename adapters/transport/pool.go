package transport

import (
	"bufio"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

// An origin is what a connection leads to.
type origin struct{ scheme, host string }

// A conn is a connection that one goroutine at a time writes a request to and reads the response from.
type conn struct {
	net.Conn
	socket        net.Conn // below any TLS
	origin        origin
	reader        *bufio.Reader
	quiet         func() bool // reports that the peer has neither closed the socket nor written to it
	interrupt     func()      // ends any read or write, and with it the connection's use
	allowance     int64       // bytes that may still be read
	heard         bool        // the server has sent data
	authenticated bool        // by NTLM
	ended         bool        // a read has failed; TLS can say so along with the last data, while the socket stays open
	expires       time.Time   // counted from the latest response; zero unless that allows another request
}

func newConn(socket net.Conn, to origin) *conn {
	c := &conn{Conn: socket, socket: socket, origin: to, quiet: quietProbe(socket)}
	c.reader = bufio.NewReader(c)
	c.interrupt = func() { _ = socket.SetDeadline(time.Unix(1, 0)) }
	return c
}

func (c *conn) Read(p []byte) (int, error) {
	if c.allowance <= 0 {
		return 0, errors.New("its HTTP headers are larger than 1 MiB")
	}
	n, err := c.Conn.Read(p)
	c.allowance -= int64(n)
	c.heard, c.ended = c.heard || n > 0, err != nil
	return n, err
}

// close skips TLS's farewell, which can block. HTTP's own framing tells the server that nothing was cut off.
func (c *conn) close() { _ = c.socket.Close() }

// A pool keeps idle connections, for less time than their servers do.
type pool struct {
	mu       sync.Mutex
	idle     []*conn // the most recently used last
	sweeping bool
	closed   bool
}

const sweepInterval = 500 * time.Millisecond

// take returns an idle connection that the peer has not closed, or nil.
func (p *pool) take(to origin) *conn {
	for {
		c := p.pop(to)
		if c == nil || time.Now().Before(c.expires) && c.reader.Buffered() == 0 && c.quiet() {
			return c
		}
		c.close()
	}
}

func (p *pool) pop(to origin) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.idle) {
		if c.origin == to {
			p.idle = slices.Delete(p.idle, i, i+1)
			return c
		}
	}
	return nil
}

func (p *pool) put(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		c.close()
		return
	}
	p.idle = append(p.idle, c)
	if !p.sweeping {
		p.sweeping = true
		time.AfterFunc(sweepInterval, p.sweep)
	}
}

// sweep frees the sockets of expired connections.
func (p *pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.idle = slices.DeleteFunc(p.idle, func(c *conn) bool {
		spent := p.closed || now.After(c.expires)
		if spent {
			c.close()
		}
		return spent
	})
	if p.sweeping = len(p.idle) > 0; p.sweeping {
		time.AfterFunc(sweepInterval, p.sweep)
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.sweep()
}
