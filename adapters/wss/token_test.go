package wss_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"castile/adapters/wss"
)

const soap11 = "http://schemas.xmlsoap.org/soap/envelope/"

var noon = time.Date(2027, 1, 31, 13, 0, 0, 0, time.FixedZone("CET", 3600))

func wrap(header, body string) []byte {
	return []byte(`<s:Envelope xmlns:s="` + soap11 + `" xmlns:a="urn:z" xmlns:z="urn:a" xmlns:unused="urn:unused"><s:Header>` + header +
		`</s:Header><s:Body s:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/">` + body + `</s:Body></s:Envelope>`)
}

func TestTokenRoundTrip(t *testing.T) {
	for _, digest := range []bool{false, true} {
		header := wss.Header{Username: "a&b", Password: " <p\r\"é> ", Digest: digest, TTL: time.Minute}
		token, err := wss.ReadToken(wrap("<other><x/></other>"+string(header.XML(soap11, noon)), ""), "", noon)
		if err != nil || token.Username != "a&b" || token.Digest != digest || !token.Matches(header.Password) || token.Matches("p") {
			t.Errorf("digest %v: %+v, %v", digest, token, err)
		}
	}
}

func TestTokenPartsAreSettingsAndFresh(t *testing.T) {
	header := wss.Header{Username: "u", Password: "p"}
	for _, part := range []string{"Nonce", "Created", "Timestamp", "mustUnderstand"} {
		if got := string(header.XML(soap11, noon)); strings.Contains(got, part) {
			t.Errorf("%s appears unasked in %s", part, got)
		}
	}
	header.Nonce, header.Created = true, true
	first := string(header.XML(soap11, noon))
	if !strings.Contains(first, ">2027-01-31T12:00:00.000Z<") || first == string(header.XML(soap11, noon)) {
		t.Errorf("want Created in UTC and a new nonce each time: %s", first)
	}
}

func security(content string) []byte {
	return wrap(`<Security xmlns="`+wss.Namespace+`" xmlns:u="`+wss.UtilityNamespace+`">`+content+`</Security>`, "")
}

func TestDigestCoversTheRawNonce(t *testing.T) {
	// printf '\001\002\3772027-01-31T12:00:00Zhunter2' | openssl sha1 -binary | base64
	token, err := wss.ReadToken(security(`<UsernameToken><Username>u</Username><Password Type="#PasswordDigest">CTsal8tC0QnsqAoSeu8ps/8pl4U=</Password>`+
		`<Nonce>AQL/</Nonce><u:Created>2027-01-31T12:00:00Z</u:Created></UsernameToken>`), "", noon)
	if err != nil || !token.Matches("hunter2") {
		t.Errorf("%+v, %v", token, err)
	}
}

func TestTokensRefused(t *testing.T) {
	const plain = `<UsernameToken><Username>u</Username><Password>p</Password></UsernameToken>`
	for content, want := range map[string]string{
		plain + plain: "more than one",
		`<u:Timestamp><u:Expires>2027-01-31T11:00:00Z</u:Expires></u:Timestamp>` + plain:                   "lapsed",
		`<UsernameToken><Username>u</Username><u:Created>2027-01-31T11:54:00Z</u:Created></UsernameToken>`: "lapsed",
		`<UsernameToken><Username>u</Username><u:Created>2027-01-31T12:06:00Z</u:Created></UsernameToken>`: "future",
		`<UsernameToken><Username>u</Username><u:Created>today</u:Created></UsernameToken>`:                "form",
		`<UsernameToken><Username>u</Username><Password Type="#PasswordDigest"/></UsernameToken>`:          "Nonce",
		`<UsernameToken><Username>u</Username><Password Type="#Other"/></UsernameToken>`:                   "neither",
		`<UsernameToken/>`: "no Username",
	} {
		if token, err := wss.ReadToken(security(content), "", noon); token != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v, want %q", content, token, err, want)
		}
	}
	if _, err := wss.ReadToken(wrap("", string(security(plain))), "", noon); !errors.Is(err, wss.ErrNoToken) {
		t.Errorf("a token in the Body gave %v", err)
	}
}
