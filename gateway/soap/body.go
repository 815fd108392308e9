package soap

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"castile/wsdl"
)

const bodyTimeout = 5 * time.Minute

// readBody returns the request's body so far, having read on until it ends or is longer than limit.
func (x *exchange) readBody(limit int64) ([]byte, error) {
	// Only the reading is timed: a deadline left in place would cancel a request that waits for its process.
	control := http.NewResponseController(x.w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	defer func() { _ = control.SetReadDeadline(time.Time{}) }()
	var err error
	if x.source == nil {
		if x.source, err = inflate(x.r); err != nil {
			return nil, refusal(http.StatusBadRequest, err)
		}
	}
	x.body.Grow(int(min(max(x.r.ContentLength, 0), limit)) + bytes.MinRead - min(x.body.Len(), bytes.MinRead))
	if _, err := x.body.ReadFrom(io.LimitReader(x.source, limit+1-int64(x.body.Len()))); err != nil {
		return nil, refusal(http.StatusBadRequest, fmt.Errorf("the request's body cannot be read: %w", err))
	}
	return x.body.Bytes(), nil
}

func inflate(r *http.Request) (io.Reader, error) {
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
		return r.Body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(r.Body)
	case "deflate":
		return zlib.NewReader(r.Body)
	default:
		return nil, fmt.Errorf("the Content-Encoding %q is not supported; send gzip, or none", encoding)
	}
}

// versionOf guesses the version in which to refuse a request whose envelope has not been read.
func versionOf(r *http.Request) wsdl.Version {
	if strings.Contains(r.Header.Get("Content-Type"), wsdl.SOAP12.MediaType()) {
		return wsdl.SOAP12
	}
	return wsdl.SOAP11
}
