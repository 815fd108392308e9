package broker

import (
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEndpointNeedsTLSOffLoopbackAndHidesPasswords(t *testing.T) {
	for location, want := range map[string]string{
		"nats://u:s3cret@127.0.0.1:4222, nats://[::1]:4223": "",
		"AMQP://u:s3cret@localhost/vhost":                   "",
		"tls://u:s3cret@broker.example":                     "",
		"amqps://u:s3cret@broker.example":                   "",
		"nats://localhost,nats://u:s3cret@broker.example":   "write tls://",
		"amqp://u:s3cret@broker.example":                    "write amqps://",
		"http://u:s3cret@localhost":                         "must begin with",
		"tls://u:s3cret%@localhost":                         "malformed",
		"tls://s3cret:1/2@localhost":                        "malformed",
		"tls://u:1,s3cret@localhost":                        "malformed",
		"":                                                  "malformed",
	} {
		_, err := ParseEndpoint(location, nil)
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret")) {
			t.Errorf("%q gave %v, want %q", location, err, want)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func admitAll(string, string) bool { return true }

func TestOperatorsCertificateIsCheckedAgainstItsAuthority(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	file := filepath.Join(t.TempDir(), "own.pem")
	check(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	embedded, err := StartEmbedded(EmbeddedConfig{Dir: t.TempDir(), Listen: "127.0.0.1:0", CertFile: file, KeyFile: file}, admitAll, slog.New(slog.DiscardHandler))
	check(t, err)
	defer embedded.Close()

	for caFile, trusted := range map[string]bool{file: true, "": false} {
		trust, err := Trust(embedded.Pin(), caFile)
		check(t, err)
		endpoint, err := ParseEndpoint(embedded.URL(), trust)
		check(t, err)
		endpoint.LogIn("desk", "password")
		conn, err := endpoint.Dial("desk", func(error) {})
		if (err == nil) != trusted {
			t.Errorf("with the authorities %q, dialling gave %v", caFile, err)
		}
		if err == nil {
			check(t, conn.Close())
		}
	}
}

func TestTakenPortIsReported(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	_, err = StartEmbedded(EmbeddedConfig{Dir: t.TempDir(), Listen: taken.Addr().String()}, admitAll, slog.New(slog.DiscardHandler))
	if err == nil || !strings.Contains(err.Error(), "address already in use") {
		t.Errorf("got %v", err)
	}
}
