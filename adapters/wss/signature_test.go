package wss_test

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"castile/adapters/internal/testcert"
	"castile/adapters/wss"
	"castile/internal/testenv"
)

// awkward holds what canonicalisers get wrong: attribute order across namespaces, default namespaces, escapes, size.
var awkward = `<order xmlns="urn:order" z:b="1" a:a="2" plain="t&#9;n&#10;r&#13;&quot;>" xml:lang="de">` +
	`<total>10</total><none xmlns=""><z:in xmlns:z="urn:rebound"/><z:out/></none><!-- c --><?note it ?><?bare?>` +
	"\n\t é &#13;&gt;<![CDATA[<&]]>" + strings.Repeat("<row/>", 2000) + `</order>`

func sign(t testing.TB, id testcert.Identity, options wss.SignOptions) string {
	t.Helper()
	signer, err := wss.NewSigner(id.Pair, options)
	if err != nil {
		t.Fatal(err)
	}
	header := wss.Header{Username: "u", Password: "p", TTL: time.Minute, MustUnderstand: true}
	others := `<To xmlns="http://www.w3.org/2005/08/addressing" s:mustUnderstand="1">urn:to</To><a:Tenant>7</a:Tenant>`
	signed, err := signer.Sign(wrap(others+string(header.XML(soap11, noon)), awkward))
	if err != nil {
		t.Fatal(err)
	}
	return string(signed)
}

func xmlsec(t *testing.T, document string, args ...string) (string, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "message.xml")
	if err := os.WriteFile(file, []byte(document), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, element := range []string{"Body", "Timestamp", "UsernameToken", "To", "Tenant"} {
		args = append(args, "--id-attr:Id", element)
	}
	out, err := exec.Command(testenv.Program(t, "xmlsec1"), append(args, file)...).CombinedOutput()
	return string(out), err
}

func TestXmlsecVerifiesOurSignatures(t *testing.T) {
	id := testcert.New(t, "client")
	for hash, reference := range map[string]string{"sha1": "token", "sha256": "issuer_serial", "sha384": "thumbprint", "sha512": "subject_key_id"} {
		parts := []string{"body", "timestamp", "username_token", "addressing", "Tenant"}
		signed := sign(t, id, wss.SignOptions{Hash: wss.Hashes[hash], Parts: parts, KeyReference: reference})
		if out, err := xmlsec(t, signed, "--verify", "--pubkey-cert-pem", id.Certificate); err != nil || !strings.Contains(out, "5/5") {
			t.Errorf("%s by %s: %v\n%s", hash, reference, err, out)
		}
		if _, err := xmlsec(t, strings.Replace(signed, ">10<", ">11<", 1), "--verify", "--pubkey-cert-pem", id.Certificate); err == nil {
			t.Errorf("%s: xmlsec1 accepted a changed Body", hash)
		}
	}
}

func TestWeVerifyXmlsecSignatures(t *testing.T) {
	id := testcert.New(t, "server")
	const template = `<Security xmlns="` + wss.Namespace + `"><Signature xmlns="http://www.w3.org/2000/09/xmldsig#">
  <SignedInfo>
    <CanonicalizationMethod Algorithm="http://www.w3.org/2001/10/xml-exc-c14n#">%[1]s</CanonicalizationMethod>
    <SignatureMethod Algorithm="http://www.w3.org/2001/04/xmldsig-more#rsa-sha256"/>
    <Reference URI="#b"><Transforms><Transform Algorithm="http://www.w3.org/2001/10/xml-exc-c14n#">%[1]s</Transform></Transforms>
      <DigestMethod Algorithm="http://www.w3.org/2000/09/xmldsig#sha1"/><DigestValue/></Reference>
  </SignedInfo><SignatureValue/></Signature></Security><a:Tenant/>`
	for _, inclusive := range []string{"", `<e:InclusiveNamespaces xmlns:e="http://www.w3.org/2001/10/xml-exc-c14n#" PrefixList="unused #default absent"/>`} {
		unsigned := strings.Replace(string(wrap(fmt.Sprintf(template, inclusive), awkward)),
			"<s:Body", `<s:Body xmlns="urn:default" xmlns:u="`+wss.UtilityNamespace+`" u:Id="b"`, 1)
		signed, err := xmlsec(t, unsigned, "--sign", "--privkey-pem", id.KeyFile)
		if err != nil {
			t.Fatal(err, signed)
		}
		uncovered, err := wss.Verify([]byte(signed), []*x509.Certificate{id.Pair.Leaf}, noon)
		if err != nil || !slices.Equal(uncovered, []string{"Tenant"}) {
			t.Errorf("with %q: %v, %v", inclusive, uncovered, err)
		}
	}
}

func TestVerifyRefuses(t *testing.T) {
	id := testcert.New(t, "server")
	trusted, both := []*x509.Certificate{id.Pair.Leaf}, wss.SignOptions{Parts: []string{"body", "timestamp"}}
	signed := sign(t, id, both)
	if _, err := wss.Verify([]byte(signed), trusted, noon); err != nil {
		t.Fatal(err)
	}
	body := regexp.MustCompile(`(?s)<s:Body.*</s:Body>`).FindString(signed)
	timestamp := regexp.MustCompile(`<wsu:Timestamp.*</wsu:Timestamp>`).FindString(signed)
	moved := func(replacement string) string {
		return strings.Replace(signed, "</s:Header>"+body, "<hidden>"+body+"</hidden></s:Header>"+replacement, 1)
	}
	for name, c := range map[string]struct {
		text, want string
		late       time.Duration
	}{
		"changed body":       {text: strings.Replace(signed, ">10<", ">11<", 1), want: "Body was changed"},
		"wrapped body":       {text: moved("<s:Body/>"), want: "does not cover the Body"},
		"repeated id":        {text: moved(strings.Replace(body, ">10<", ">11<", 1)), want: "exactly one element"},
		"second body":        {text: strings.Replace(signed, body, "<s:Body/>"+body, 1), want: "exactly one Body"},
		"other signer":       {text: sign(t, testcert.New(t, "server"), both), want: "trusted"},
		"body not signed":    {text: sign(t, id, wss.SignOptions{Parts: []string{"timestamp"}}), want: "does not cover the Body"},
		"unsigned timestamp": {text: sign(t, id, wss.SignOptions{Parts: []string{"body"}}), want: "does not cover the Timestamp"},
		"stale":              {text: signed, late: time.Hour, want: "lapsed"},
		"hidden timestamp":   {text: strings.Replace(signed, timestamp, "<x>"+timestamp+"</x>", 1), late: time.Hour, want: "lapsed"},
		"hmac":               {text: strings.Replace(signed, "#rsa-sha256", "#hmac-sha256", 1), want: "not supported"},
		"doctype":            {text: "<!DOCTYPE x>" + signed, want: "DOCTYPE"},
	} {
		if _, err := wss.Verify([]byte(c.text), trusted, noon.Add(c.late)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
	if _, err := wss.Verify(wrap("", "<s:Fault/>"), trusted, noon); !errors.Is(err, wss.ErrUnsigned) {
		t.Errorf("unsigned: %v", err)
	}
}

func FuzzUntrustedEnvelope(f *testing.F) {
	id := testcert.New(f, "stranger")
	f.Add([]byte(strings.ReplaceAll(sign(f, id, wss.SignOptions{Parts: []string{"body"}}), "<row/>", "")))
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := wss.Verify(text, nil, noon); err == nil {
			t.Error("verified with nothing to trust")
		}
		if token, err := wss.ReadToken(text, "", noon); (token == nil) == (err == nil) {
			t.Errorf("got %v and %v", token, err)
		}
	})
}
