package wss

import (
	"crypto/subtle"
	"encoding/xml"
	"errors"
	"fmt"
	"strings"
	"time"

	"castile/internal/xmlin"
)

// Skew is how far the clocks of two parties may differ.
const Skew = 5 * time.Minute

// ErrNoToken is returned for a request that has no UsernameToken.
var ErrNoToken = errors.New("the request has no WS-Security UsernameToken")

// A Token is a UsernameToken that a client sent.
type Token struct {
	Username string
	Password string // the password itself, unless Digest
	Digest   bool   // it can be checked only by whoever keeps the password unhashed
	// Nonce is required of a digest. To stop replays, refuse one that was seen within twice Skew.
	Nonce   []byte
	Created string
}

// Matches reports, in constant time, whether the token proves knowledge of password.
func (t *Token) Matches(password string) bool {
	if t.Digest {
		password = digestPassword(t.Nonce, t.Created, password)
	}
	return subtle.ConstantTimeCompare([]byte(password), []byte(t.Password)) == 1
}

// ReadToken returns the UsernameToken of an envelope, without parsing its Body. It refuses a token or timestamp
// that is stale at now. The charset is the one that HTTP named, if any. No error quotes the password.
func ReadToken(envelope []byte, charset string, now time.Time) (*Token, error) {
	r := xmlin.NewReader(envelope, xmlin.Options{Charset: charset})
	if hasRoot := r.Child(); hasRoot && r.Child() && r.Name.Local == "Header" {
		for r.Child() {
			if r.Name != (xml.Name{Space: Namespace, Local: "Security"}) {
				r.Skip()
			} else if token, err := readSecurity(r, now); token != nil || err != nil {
				return token, err
			}
		}
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	return nil, ErrNoToken
}

func readSecurity(r *xmlin.Reader, now time.Time) (*Token, error) {
	var fields, timestamp map[string]string
	for r.Child() {
		switch r.Name {
		case xml.Name{Space: Namespace, Local: "UsernameToken"}:
			if fields != nil {
				return nil, errors.New("the Security header has more than one UsernameToken")
			}
			fields = readFields(r)
		case xml.Name{Space: UtilityNamespace, Local: "Timestamp"}:
			timestamp = readFields(r)
		default:
			r.Skip()
		}
	}
	if r.Err() != nil || fields == nil {
		return nil, r.Err()
	}
	if err := checkTimestamp(timestamp["Created"], timestamp["Expires"], now); err != nil {
		return nil, err
	}
	return newToken(fields, now)
}

// readFields returns the text of each child by its local name, and its Type attribute under that name plus "/Type".
func readFields(r *xmlin.Reader) map[string]string {
	fields := map[string]string{}
	for r.Child() {
		name := r.Name.Local
		for _, attr := range r.Attrs {
			if attr.Name.Local == "Type" { // some clients qualify it
				fields[name+"/Type"] = attr.Value
			}
		}
		var text strings.Builder
		for kind := r.Next(); kind == xmlin.Text || kind == xmlin.Start; kind = r.Next() {
			if kind == xmlin.Start {
				r.Skip()
			} else {
				text.WriteString(r.Text)
			}
		}
		fields[name] = text.String()
	}
	return fields
}

func newToken(fields map[string]string, now time.Time) (*Token, error) {
	token := &Token{Username: xmlin.TrimSpace(fields["Username"]), Password: fields["Password"], Created: fields["Created"]}
	kind := fields["Password/Type"]
	token.Digest = strings.HasSuffix(kind, "PasswordDigest")
	var err error
	token.Nonce, err = decode(fields["Nonce"])
	switch {
	case token.Username == "":
		return nil, errors.New("the UsernameToken has no Username")
	case !token.Digest && kind != "" && !strings.HasSuffix(kind, "PasswordText"):
		return nil, errors.New("the Type of the Password is neither PasswordText nor PasswordDigest")
	case token.Digest && (err != nil || len(token.Nonce) == 0 || xmlin.TrimSpace(token.Created) == ""):
		return nil, errors.New("a PasswordDigest needs a base64 Nonce and Created")
	case token.Digest:
		token.Password = xmlin.TrimSpace(token.Password)
	}
	// A token is good only around the moment at which it was made.
	if err := checkTimestamp(token.Created, token.Created, now); err != nil {
		return nil, err
	}
	return token, nil
}

// checkTimestamp accepts empty times, which set no limit.
func checkTimestamp(created, expires string, now time.Time) error {
	from, err1 := parseTime(created, now)
	until, err2 := parseTime(expires, now)
	switch {
	case err1 != nil || err2 != nil:
		return errors.New("a time in the Security header is not of the form 2027-01-31T12:00:00Z")
	case from.After(now.Add(Skew)):
		return fmt.Errorf("the Security header is dated %s, in the future; check the clocks", from.Format(time.RFC3339))
	case until.Before(now.Add(-Skew)):
		return fmt.Errorf("the Security header lapsed at %s; check the clocks", until.Format(time.RFC3339))
	}
	return nil
}

func parseTime(text string, otherwise time.Time) (time.Time, error) {
	if text = xmlin.TrimSpace(text); text == "" {
		return otherwise, nil
	}
	return time.Parse(time.RFC3339, text)
}
