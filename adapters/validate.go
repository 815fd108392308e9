package adapters

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/net/http/httpguts"

	"castile/expr"
)

// A SettingError is a mistake in one setting. It never quotes a secret.
type SettingError struct {
	Key     string // a dotted path below the service, such as maintenance.0.from
	Message string
}

func (e *SettingError) Error() string { return e.Key + ": " + e.Message }

// Validate returns every mistake that shows without reading a file, joined. Each is a *SettingError.
func (s *Settings) Validate() error {
	var v validation
	v.limits(s)
	v.http(s)
	v.soap(s)
	return errors.Join(v...)
}

// ParseEndpoint reads an http or https URL. Its error does not quote the text, which may hold a password.
func ParseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("not a URL such as https://host/path")
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u, nil
}

type validation []error

func (v *validation) require(ok bool, key, format string, args ...any) {
	if !ok {
		*v = append(*v, &SettingError{key, fmt.Sprintf(format, args...)})
	}
}

func (v *validation) oneOf(key, text string, choices ...string) {
	v.require(text == "" || slices.Contains(choices, text), key, "%q is not one of %s", text, strings.Join(choices, ", "))
}

func (v *validation) notNegative(key string, n int64) { v.require(n >= 0, key, "must not be negative") }

func (v *validation) given(key, text string) { v.require(text != "", key, "is required") }

func (v *validation) limits(s *Settings) {
	v.notNegative("timeout", int64(s.Timeout))
	v.notNegative("concurrency", int64(s.Concurrency))
	if r := s.RateLimit; r != nil {
		v.require(r.Calls > 0, "rate_limit.calls", "must be at least 1")
		v.notNegative("rate_limit.per", int64(r.Per))
		v.notNegative("rate_limit.burst", int64(r.Burst))
	}
	if b := s.Breaker; b != nil {
		v.require(b.Failures > 0, "breaker.failures", "must be at least 1")
		v.notNegative("breaker.cooldown", int64(b.Cooldown))
	}
	if _, err := newSchedule(s.Maintenance); err != nil {
		*v = append(*v, err)
	}
}

// ownHeaders are the HTTP headers that frame a message, so that only the transport may set them.
var ownHeaders = []string{"content-length", "content-encoding", "transfer-encoding", "accept-encoding", "expect", "upgrade"}

func (v *validation) http(s *Settings) {
	if s.Endpoint != "" {
		u, err := ParseEndpoint(s.Endpoint)
		v.require(err == nil, "endpoint", "%v", err)
		v.require(err != nil || u.User == nil || s.Auth == nil, "endpoint", "holds credentials, and so does auth; keep one")
	}
	if s.Proxy != "" {
		u, err := ParseEndpoint(string(s.Proxy))
		v.require(err == nil && u.Scheme == "http", "proxy", "not a URL such as http://proxy:3128")
	}
	v.notNegative("max_reply_size", s.MaxReplySize)
	v.notNegative("idle_timeout", int64(s.IdleTimeout))
	for _, name := range slices.Sorted(maps.Keys(s.HTTPHeaders)) {
		key := "http_headers." + name
		v.require(httpguts.ValidHeaderFieldName(name), key, "is not a header's name")
		v.require(!slices.Contains(ownHeaders, strings.ToLower(name)), key, "is set by Castile itself")
		v.headerValue(key, s.HTTPHeaders[name])
	}
	if s.Auth != nil {
		v.auth(s.Auth)
	}
	if t := s.TLS; t != nil {
		v.require(t.Key == "" || t.Certificate != "", "tls.certificate", "is required with tls.key")
		v.oneOf("tls.min_version", t.MinVersion, "1.0", "1.1", "1.2", "1.3")
	}
}

func (v *validation) headerValue(key string, text Secret) {
	v.require(httpguts.ValidHeaderFieldValue(string(text)), key, "holds a line break or another control character")
}

func (v *validation) auth(a *Auth) {
	kinds := 0
	if a.Basic != nil {
		kinds++
		v.given("auth.basic.username", a.Basic.Username)
		v.require(!strings.Contains(a.Basic.Username, ":"), "auth.basic.username", "cannot hold a colon")
	}
	if a.NTLM != nil {
		kinds++
		v.given("auth.ntlm.username", a.NTLM.Username)
	}
	if a.Bearer != "" {
		kinds++
		v.headerValue("auth.bearer", a.Bearer)
	}
	v.require(kinds == 1, "auth", "needs exactly one of basic, ntlm and bearer")
}

func (v *validation) soap(s *Settings) {
	if s.Charset != "" {
		encoding, _ := charset.Lookup(s.Charset)
		v.require(encoding != nil, "charset", "%q is not a known encoding, such as windows-1252", s.Charset)
	}
	if s.WSAddressing != nil {
		v.oneOf("ws_addressing.version", s.WSAddressing.Version, "1.0", "2004/08")
	}
	if s.Login != nil {
		v.login(s.Login)
	}
	if s.WSSecurity != nil {
		v.security(s)
	}
}

func (v *validation) login(l *Login) {
	v.given("login.operation", l.Operation)
	if l.Check != "" {
		v.expression("login.check", l.Check)
	}
	if l.Endpoint != "" {
		v.expression("login.endpoint", l.Endpoint)
	}
	for _, path := range slices.Sorted(maps.Keys(l.Headers)) {
		v.expression("login.headers."+path, l.Headers[path])
	}
	for _, path := range slices.Sorted(maps.Keys(l.Fields)) {
		v.expression("login.fields."+path, l.Fields[path])
	}
}

func (v *validation) expression(key, source string) {
	if v.given(key, source); source == "" {
		return
	}
	program, err := expr.Compile(source)
	if v.require(err == nil, key, "%v", err); err != nil {
		return
	}
	for _, name := range program.Reads() {
		v.require(name == "reply" || name == "headers", key, "it can use reply and headers, but not %s; put text in quotes", name)
	}
}

func (v *validation) security(s *Settings) {
	w := s.WSSecurity
	v.notNegative("ws_security.ttl", int64(w.TTL))
	if w.UsernameToken != nil {
		v.given("ws_security.username_token.username", w.UsernameToken.Username)
	}
	if w.Verify != nil {
		v.given("ws_security.verify.certificate", w.Verify.Certificate)
	}
	sign := w.Sign
	if sign == nil {
		return
	}
	v.given("ws_security.sign.certificate", sign.Certificate)
	hashes := []string{"sha1", "sha256", "sha384", "sha512"}
	v.oneOf("ws_security.sign.algorithm", sign.Algorithm, hashes...)
	v.oneOf("ws_security.sign.digest", sign.Digest, hashes...)
	v.oneOf("ws_security.sign.key_reference", sign.KeyReference, "token", "issuer_serial", "thumbprint", "subject_key_id")
	const parts = "ws_security.sign.parts"
	v.require(w.UsernameToken != nil || !slices.Contains(sign.Parts, "username_token"), parts, "names username_token, which is not set")
	v.require(s.WSAddressing != nil || !slices.Contains(sign.Parts, "addressing"), parts, "names addressing, but ws_addressing is not set")
	v.require(!s.MTOM, "mtom", "cannot be combined with ws_security.sign")
}
