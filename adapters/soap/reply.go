package soap

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"mime"
	"time"
	"unicode/utf8"

	"castile/adapters/wss"
	"castile/internal/xmlin"
	"castile/wsdl"
)

func (x *exchange) read() (*wsdl.Response, error) {
	settings := &x.adapter.settings
	options := wsdl.ReadOptions{Charset: settings.Charset, ReplaceControls: settings.ReplaceControls}
	reply, err := x.operation.DecodeResponse(x.response.Body, x.response.Header.Get("Content-Type"), options)
	if err != nil || x.adapter.security.trusted == nil {
		return reply, err
	}
	if reply, err = x.verify(reply); err != nil {
		return nil, fmt.Errorf("it failed verification: %w", err)
	}
	return reply, nil
}

// verify returns what the signature vouches for, or a fault that is marked as having none.
func (x *exchange) verify(claimed *wsdl.Response) (*wsdl.Response, error) {
	text, err := xmlin.Decode(claimed.Envelope, x.charset())
	if err != nil {
		return nil, err
	}
	unsigned, err := wss.Verify(text, x.adapter.security.trusted, time.Now())
	if claimed.Fault != nil && errors.Is(err, wss.ErrUnsigned) {
		claimed.Fault.Message += " (unverified)"
		claimed.Warnings = append(claimed.Warnings, "the fault is unverified: it is not signed")
		return claimed, nil
	}
	if err != nil {
		return nil, err
	}
	if len(claimed.Attachments) > 0 {
		return nil, errors.New("the signature does not cover its attachments")
	}
	// Reading the very text that was verified leaves no room for a forged charset to change its meaning.
	reply, err := x.operation.DecodeResponse(text, "", wsdl.ReadOptions{Charset: "utf-8"})
	if err != nil {
		return nil, err
	}
	for _, name := range unsigned {
		reply.Headers = reply.Headers.With(name, nil)
		reply.Warnings = append(reply.Warnings, "the header "+name+" is not signed, and was dropped")
	}
	return reply, nil
}

func (x *exchange) charset() string {
	_, parameters, _ := mime.ParseMediaType(x.response.Header.Get("Content-Type"))
	return cmp.Or(x.adapter.settings.Charset, parameters["charset"])
}

// transcript returns the response without attachments and as UTF-8, the one form in which secrets are recognised.
func (x *exchange) transcript() []byte {
	text := x.response.Body
	if x.reply != nil {
		text = x.reply.Envelope
	}
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return text
	}
	if decoded, err := xmlin.Decode(text, x.charset()); err == nil {
		return decoded
	}
	return text
}
