// Package wss writes and reads WS-Security headers: UsernameToken, timestamps and X.509 signatures.
package wss

import (
	"bytes"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"strings"
	"time"
)

const oasis = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-"

// The namespaces of the Security header, and of ids and timestamps.
const (
	Namespace        = oasis + "wssecurity-secext-1.0.xsd"
	UtilityNamespace = oasis + "wssecurity-utility-1.0.xsd"
)

const (
	passwordText   = oasis + "username-token-profile-1.0#PasswordText"
	passwordDigest = oasis + "username-token-profile-1.0#PasswordDigest"
	base64Binary   = oasis + "soap-message-security-1.0#Base64Binary"
	timeLayout     = "2006-01-02T15:04:05.000Z"
)

// A Header describes the Security header of requests.
type Header struct {
	Username, Password string // no UsernameToken if Username is empty
	Digest             bool   // implies Nonce and Created
	Nonce, Created     bool
	TTL                time.Duration // no Timestamp if zero
	MustUnderstand     bool
}

// XML returns a header block, with a fresh nonce, for an envelope in the given SOAP namespace.
func (h *Header) XML(soapNamespace string, now time.Time) []byte {
	var out bytes.Buffer
	out.WriteString(`<wsse:Security xmlns:wsse="` + Namespace + `" xmlns:wsu="` + UtilityNamespace + `"`)
	if h.MustUnderstand {
		fmt.Fprintf(&out, ` xmlns:env="%s" env:mustUnderstand="1"`, soapNamespace)
	}
	out.WriteString(">")
	created := now.UTC().Format(timeLayout)
	if h.TTL > 0 {
		fmt.Fprintf(&out, `<wsu:Timestamp><wsu:Created>%s</wsu:Created><wsu:Expires>%s</wsu:Expires></wsu:Timestamp>`,
			created, now.Add(h.TTL).UTC().Format(timeLayout))
	}
	if h.Username != "" {
		h.writeToken(&out, created)
	}
	out.WriteString("</wsse:Security>")
	return out.Bytes()
}

func (h *Header) writeToken(out *bytes.Buffer, created string) {
	nonce := make([]byte, 16)
	rand.Read(nonce)
	kind, password := passwordText, h.Password
	if h.Digest {
		kind, password = passwordDigest, digestPassword(nonce, created, password)
	}
	out.WriteString("<wsse:UsernameToken><wsse:Username>")
	_ = xml.EscapeText(out, []byte(h.Username)) // a buffer takes everything
	fmt.Fprintf(out, `</wsse:Username><wsse:Password Type="%s">`, kind)
	_ = xml.EscapeText(out, []byte(password))
	out.WriteString("</wsse:Password>")
	if h.Digest || h.Nonce {
		fmt.Fprintf(out, `<wsse:Nonce EncodingType="%s">%s</wsse:Nonce>`, base64Binary, encode(nonce))
	}
	if h.Digest || h.Created {
		fmt.Fprintf(out, "<wsu:Created>%s</wsu:Created>", created)
	}
	out.WriteString("</wsse:UsernameToken>")
}

// digestPassword covers the nonce's raw bytes, not their base64.
func digestPassword(nonce []byte, created, password string) string {
	sum := sha1.Sum([]byte(string(nonce) + created + password))
	return encode(sum[:])
}

func encode(data []byte) string { return base64.StdEncoding.EncodeToString(data) }

// decode reads base64 that may be wrapped and indented.
func decode(text string) ([]byte, error) {
	return base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
}
