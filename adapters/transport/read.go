package transport

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"castile/adapters"
)

const (
	maxHeaderSize = 1 << 20
	// largestPromised is the most memory that a Content-Length alone can claim.
	largestPromised = 1 << 20
)

// read reads the response to request, and notes how long the connection may then lie idle.
func (c *Client) read(from *conn, request *http.Request) (*Response, error) {
	head, err := from.readHead(request) //nolint:bodyclose // closing would drain it; it is read whole, or the connection is dropped
	if err != nil {
		return nil, err
	}
	response := &Response{Status: head.StatusCode, Header: head.Header}
	from.expires = time.Time{}
	if response.Body, err = readBody(head, cmp.Or(c.settings.MaxReplySize, adapters.DefaultMaxReplySize)); err != nil {
		if c.notCarriedOut(response) { // the status says all that matters
			return response, nil
		}
		return nil, err
	}
	if !head.Close && !from.ended {
		from.expires = time.Now().Add(keepAlive(head.Header, cmp.Or(c.settings.IdleTimeout, adapters.DefaultIdleTimeout)))
	}
	return response, nil
}

// readHead passes over interim responses such as 100 Continue, which IIS sends unasked.
func (c *conn) readHead(request *http.Request) (*http.Response, error) {
	c.allowance = maxHeaderSize
	for {
		// Peeking keeps the cause of a failure, which ReadResponse would reword.
		if _, err := c.reader.Peek(1); err != nil && err != io.EOF {
			return nil, err
		}
		head, err := http.ReadResponse(c.reader, request)
		if err != nil || head.StatusCode >= http.StatusOK {
			c.allowance = math.MaxInt64
			return head, err
		}
	}
}

func readBody(head *http.Response, limit int64) ([]byte, error) {
	body, err := readAll(head.Body, head.ContentLength, limit)
	coding := head.Header.Get("Content-Encoding")
	if err != nil || len(body) == 0 || !strings.EqualFold(coding, "gzip") && !strings.EqualFold(coding, "x-gzip") {
		return body, err
	}
	inflated, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return readAll(inflated, -1, limit)
}

// readAll reads up to limit bytes. A negative size is unknown.
func readAll(r io.Reader, size, limit int64) (data []byte, err error) {
	switch {
	case r == http.NoBody:
		return nil, nil
	case size > limit:
	case 0 <= size && size <= largestPromised:
		data = make([]byte, size)
		_, err = io.ReadFull(r, data)
		return data, err
	default:
		if data, err = io.ReadAll(io.LimitReader(r, min(limit, math.MaxInt64-1)+1)); int64(len(data)) <= limit {
			return data, err
		}
	}
	return nil, fmt.Errorf("it is larger than max_reply_size, %d bytes", limit)
}

// keepAlive returns the limit, or half of what the server says it waits if that is less.
func keepAlive(header http.Header, limit time.Duration) time.Duration {
	for parameter := range strings.SplitSeq(header.Get("Keep-Alive"), ",") {
		name, text, _ := strings.Cut(strings.TrimSpace(parameter), "=")
		if !strings.EqualFold(name, "timeout") {
			continue
		}
		if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
			return min(limit, time.Duration(seconds)*time.Second/2)
		}
	}
	return limit
}

func deflate(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data) // a buffer takes everything
	_ = w.Close()
	return out.Bytes()
}
