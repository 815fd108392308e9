package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"castile/internal/store"
	"castile/internal/testenv"
)

const billing = "/axis/services/Billing"

func serveLegacy(t *testing.T, args ...string) (*server, string) {
	t.Helper()
	dir, ledger := folder(t, "legacy"), filepath.Join(t.TempDir(), "ledger.db")
	db, err := store.OpenDB(ledger, 0)
	check(t, err)
	_, err = db.Exec(`create table entries (reference text, amount text)`)
	check(t, err)
	check(t, db.Close())
	return serve(t, append(args, dir, "LEDGER="+ledger)...), dir
}

func archive(header, number string) string {
	return `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Header>` + header +
		`</s:Header><s:Body><b:archive xmlns:b="urn:billing"><number>` + number + `</number></b:archive></s:Body></s:Envelope>`
}

func TestADeployedClientMovesWithoutBeingRegenerated(t *testing.T) {
	t.Parallel()
	php := testenv.PHP(t)
	s, dir := serveLegacy(t)
	equal(t, execute(t, nil, php, filepath.Join(dir, "client.php"), s.url, password),
		answer{0, "1.25\n1.25 again\nover the limit: 500\nA 1.25\nx'); drop table entries; -- 2.50\n"})
}

func TestAContractIsServedUnchangedButForItsURLs(t *testing.T) {
	t.Parallel()
	s, dir := serveLegacy(t, "--public-url", "https://erp.example.com/gateway")
	written, err := os.ReadFile(filepath.Join(dir, "billing.wsdl"))
	check(t, err)
	want := strings.NewReplacer("http://old-erp.invalid", "https://erp.example.com/gateway",
		`"billing.xsd"`, `"https://erp.example.com/gateway`+billing+`?xsd=billing.xsd"`).Replace(string(written))
	for _, query := range []string{"?wsdl", "?WSDL"} {
		equal(t, s.get(billing+query).body, want)
	}
	for _, query := range []string{"?xsd=billing.xsd", "?singleWsdl"} {
		contains(t, s.get(billing+query).body, `name="Lines"`)
	}
}

func TestAOneWayRequestIsAcknowledgedAndItsMessageIDRecognised(t *testing.T) {
	t.Parallel()
	s, _ := serveLegacy(t)
	addressed := func(id string) string {
		return archive(`<MessageID xmlns="http://www.w3.org/2005/08/addressing" s:mustUnderstand="1">`+id+`</MessageID>`, "C")
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, addressed("urn:2"))
	check(t, zipper.Close())
	equal(t, s.post(billing, addressed("urn:1")), answer{http.StatusAccepted, ""})
	equal(t, s.post(billing, addressed("urn:1"), "Expect: 100-continue"), answer{http.StatusAccepted, ""})
	equal(t, s.post(billing, zipped.String(), "Content-Encoding: gzip"), answer{http.StatusAccepted, ""})
	contains(t, s.post(billing, archive(`<Odd xmlns="urn:x" s:mustUnderstand="1"/>`, "D")).body, "MustUnderstand")
	equal(t, strings.Count(s.get("/api/v1/instances").body, `"invoice"`), 2)
}

func TestAReplyIsInTheRequestsVersionAndRelatesToIt(t *testing.T) {
	t.Parallel()
	s, _ := serveLegacy(t)
	request := func(children string) answer {
		return s.post("/soap/invoice", `<e:Envelope xmlns:e="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://www.w3.org/2005/08/addressing">
			<e:Header><a:Action e:mustUnderstand="true">urn:castile:invoice/Run</a:Action><a:MessageID>urn:7</a:MessageID></e:Header>
			<e:Body><Run xmlns="urn:castile:invoice">`+children+`</Run></e:Body></e:Envelope>`, "Content-Type: application/soap+xml")
	}
	refused := request("")
	equal(t, refused.status, http.StatusBadRequest)
	contains(t, refused.body, "2003/05/soap-envelope", "Sender", "number")
	reply := request("<number>E</number><amounts>4</amounts>")
	contains(t, reply.body, "2003/05/soap-envelope")
	equal(t, element(reply.body, "RelatesTo")+" "+element(reply.body, "total"), "urn:7 4")
}

func TestAUsernameTokenSignsIn(t *testing.T) {
	t.Parallel()
	s, _ := serveLegacy(t)
	s.addUser("erp", "start")
	send := func(secret string) answer {
		token := `<Security xmlns="http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd" s:mustUnderstand="1">
			<UsernameToken><Username>erp</Username><Password>` + secret + `</Password></UsernameToken></Security>`
		return s.post(billing, archive(token, strings.Repeat("F", 100_000)), "Authorization: ")
	}
	contains(t, send("wrong").body, "FailedAuthentication")
	equal(t, send("erp-password").status, http.StatusAccepted)
	equal(t, s.get("/api/v1/instances").at("items", 0, "startedBy"), "erp")
}

// selfSigned writes a certificate that is its own authority, and its key.
func selfSigned(t *testing.T, name string) (certificate, key string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	certificate, key = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	check(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	check(t, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	return certificate, key
}

func TestAClientCertificateSignsIn(t *testing.T) {
	t.Parallel()
	serverCertificate, serverKey := selfSigned(t, "castile")
	certificate, key := selfSigned(t, "admin")
	forged, forgedKey := selfSigned(t, "admin")
	s, _ := serveLegacy(t, "--tls-cert", serverCertificate, "--tls-key", serverKey, "--client-ca", certificate)
	trusted, err := os.ReadFile(serverCertificate)
	check(t, err)
	status := func(certificate, key string) int {
		config := &tls.Config{RootCAs: x509.NewCertPool()}
		config.RootCAs.AppendCertsFromPEM(trusted)
		if pair, err := tls.LoadX509KeyPair(certificate, key); err == nil {
			config.Certificates = []tls.Certificate{pair}
		}
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
		response, err := client.Post("https://"+s.address+billing, "text/xml", strings.NewReader(archive("", "G")))
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	equal(t, [3]int{status(certificate, key), status("", ""), status(forged, forgedKey)}, [3]int{http.StatusAccepted, http.StatusUnauthorized, 0})
}
