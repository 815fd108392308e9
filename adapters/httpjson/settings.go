// Package httpjson calls applications that speak JSON over HTTP.
package httpjson

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"castile/adapters/signature"
)

var methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

// encodedPath admits no character that would make net/url encode the path afresh, undoing the escapes of values.
var encodedPath = regexp.MustCompile(`^[\w%/?.~!$&'()*+,;=:@\[\]-]*$`)

// A Contract holds a service's operations by name. It is what the adapter's Resolver gives.
type Contract = map[string]Operation

// An Operation is the versioned description of one request. The endpoint and credentials are the connection's.
type Operation struct {
	Input  signature.Record `yaml:"input"`
	Output signature.Record `yaml:"output"`
	// Method defaults to POST.
	Method string `yaml:"method"`
	// Path follows the endpoint, and may name input fields: /stock/{sku}?plant={plant}.
	// The fields it leaves are the JSON body of a POST, PUT or PATCH, and the query of any other method.
	Path string `yaml:"path"`
	// Headers maps a request header to the input field that it carries, such as Idempotency-Key: requestId.
	Headers map[string]string `yaml:"headers"`
	// Faults names the statuses that are answers rather than failures, such as "404": NoSuchItem.
	Faults map[string]string `yaml:"faults"`
}

// Signature implements signature.Operation.
func (o Operation) Signature() (input, output signature.Record) { return o.Input, o.Output }

func (o Operation) method() string { return cmp.Or(strings.ToUpper(o.Method), http.MethodPost) }

func (o Operation) hasBody() bool {
	return o.method() != http.MethodGet && o.method() != http.MethodDelete
}

// Validate implements signature.Operation.
func (o Operation) Validate() error {
	if !slices.Contains(methods, o.method()) {
		return signature.Mistake("method", "%q is not one of %s", o.Method, strings.Join(methods, ", "))
	}
	path, err := signature.Expand(o.Path, func(name string) (string, error) {
		_, err := o.Input.Field(name)
		return "x", err
	})
	if err != nil {
		return signature.Mistake("path", "%v", err)
	}
	if u, err := url.Parse(path); err != nil || u.IsAbs() || u.Host != "" || !encodedPath.MatchString(path) {
		return signature.Mistake("path", "must be what follows the endpoint, such as /stock/{sku}, with spaces and other such characters percent-encoded")
	}
	for header, field := range o.Headers {
		if !httpguts.ValidHeaderFieldName(header) || slices.Contains(framingHeaders, strings.ToLower(header)) {
			return signature.Mistake("headers."+header, "is not a header that an operation can set")
		}
		if _, err := o.Input.Field(field); err != nil {
			return signature.Mistake("headers."+header, "%v", err)
		}
	}
	for status := range o.Faults {
		if n, err := strconv.Atoi(status); err != nil || len(status) != 3 || n < 300 || n > 599 {
			return signature.Mistake("faults."+status, "is not an HTTP status from 300 to 599")
		}
	}
	return nil
}

var framingHeaders = []string{"host", "connection", "content-length", "content-encoding", "transfer-encoding", "accept-encoding", "expect", "upgrade"}
