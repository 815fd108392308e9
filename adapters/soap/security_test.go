package soap_test

import (
	"crypto/x509"
	"net/http"
	"strings"
	"testing"
	"time"

	"castile/adapters"
	"castile/adapters/internal/testcert"
	"castile/adapters/wss"
	"castile/task"
)

func TestUsernameToken(t *testing.T) {
	nonces := map[string]bool{}
	endpoint := serve(t, func(_ http.Header, _ *http.Request, body string) answer {
		token, err := wss.ReadToken([]byte(body), "", time.Now())
		if err != nil || !token.Matches("h&nter2") || nonces[string(token.Nonce)] {
			return answer{status: 500, body: strings.Replace(fault("w:FailedAuthentication", "no"), "xmlns:t", `xmlns:w="`+wss.Namespace+`" xmlns:t`, 1)}
		}
		nonces[string(token.Nonce)] = true
		return answer{body: envelope("", ordered("7"))}
	})
	as := func(password adapters.Secret, digest bool) adapters.Settings {
		token := &adapters.UsernameToken{Username: "ada", Password: password, Digest: digest, Nonce: true}
		return adapters.Settings{Endpoint: endpoint, WSSecurity: &adapters.WSSecurity{UsernameToken: token, Timestamp: true}}
	}
	for _, digest := range []bool{false, true} {
		a := connect(t, as("h&nter2", digest))
		order(t, a, task.Replied, "7")
		got := order(t, a, task.Replied, "7")
		contains(t, string(got.Request), ">ada<", "<wsu:Expires>", `mustUnderstand="1"`, "[redacted]</wsse:Password>", "[redacted]</wsse:Nonce>")
		shown, _ := a.Envelope(t.Context(), callOf(t, "Order", `{}`))
		contains(t, string(shown), "[redacted]</wsse:Password>")
	}
	wrong := connect(t, as("wrong", false))
	if got := order(t, wrong, task.Faulted, "no"); got.RetryAfter == 0 {
		t.Error("a refused token does not hold the service back")
	}
}

func TestSignatures(t *testing.T) {
	ours, theirs := testcert.New(t, "castile"), testcert.New(t, "erp")
	signed := func(by testcert.Identity) string {
		signer, err := wss.NewSigner(by.Pair, wss.SignOptions{Parts: []string{"body", "Session"}})
		if err != nil {
			t.Fatal(err)
		}
		header := "<t:Session>s</t:Session><t:Loose>l</t:Loose>" + string(new(wss.Header).XML(soap11, time.Now()))
		text, err := signer.Sign([]byte(envelope(header, ordered("7é"))))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	answeredWith := func(a answer, kind task.Kind, want string) task.Outcome {
		t.Helper()
		endpoint := serve(t, func(_ http.Header, _ *http.Request, body string) answer {
			if unsigned, err := wss.Verify([]byte(body), []*x509.Certificate{ours.Pair.Leaf}, time.Now()); err != nil || len(unsigned) > 0 {
				t.Errorf("the request: %v, %v", unsigned, err)
			}
			return a
		})
		return order(t, connect(t, adapters.Settings{Endpoint: endpoint, WSAddressing: &adapters.WSAddressing{}, WSSecurity: &adapters.WSSecurity{
			Sign:   &adapters.Signing{Certificate: ours.Certificate, Key: ours.KeyFile, Parts: []string{"body", "timestamp", "addressing"}},
			Verify: &adapters.Verification{Certificate: theirs.Certificate},
		}}), kind, want)
	}
	if got := answeredWith(answer{body: signed(theirs)}, task.Replied, "7é"); got.Headers.Get("Session") == nil || got.Headers.Get("Loose") != nil {
		t.Errorf("want only signed headers, got %v", got.Headers.Keys())
	}
	answeredWith(answer{body: signed(theirs), contentType: "text/xml; charset=latin1"}, task.InDoubt, "changed")
	answeredWith(answer{body: signed(ours)}, task.InDoubt, "trusted")
	answeredWith(answer{body: envelope("", ordered("7"))}, task.InDoubt, "not signed")
	answeredWith(answer{status: 500, body: fault("s:Server", "broken")}, task.Faulted, "broken (unverified)")
}
