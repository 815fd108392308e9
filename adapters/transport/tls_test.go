package transport_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"castile/adapters"
	"castile/adapters/internal/testcert"
	"castile/internal/testenv"
	"castile/task"
)

func serveTLS(t *testing.T, id testcert.Identity, config *tls.Config) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%d certificates%s", len(r.TLS.PeerCertificates), r.Header.Get("Proxy-Authorization"))
	}))
	config.Certificates = []tls.Certificate{id.Pair}
	server.TLS, server.Config.ErrorLog = config, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func TestTLS(t *testing.T) {
	id := testcert.New(t, "erp")
	clients := x509.NewCertPool()
	clients.AddCert(id.Pair.Leaf)
	with := func(endpoint string, settings adapters.TLS, kind task.Kind, message string) {
		t.Helper()
		expect(t, connect(t, adapters.Settings{Endpoint: endpoint, TLS: &settings}), kind, message)
	}
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		mutual := serveTLS(t, id, &tls.Config{MaxVersion: version, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients})
		with(mutual, adapters.TLS{}, task.Unsent, "unknown authority")
		with(mutual, adapters.TLS{CA: id.Certificate}, task.Unsent, "TLS handshake")
		with(mutual, adapters.TLS{CA: id.Certificate, ServerName: "other"}, task.Unsent, "other")
		with(mutual, adapters.TLS{CA: id.Certificate, Certificate: id.Certificate, Key: id.KeyFile}, task.Replied, "1 certificates")
	}
	old := serveTLS(t, id, &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS10, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_CBC_SHA}})
	with(old, adapters.TLS{CA: id.Certificate}, task.Unsent, "TLS handshake")
	with(old, adapters.TLS{CA: id.Certificate, MinVersion: "1.0", LegacyCiphers: true}, task.Replied, "0 certificates")
}

// serveRenegotiating reads a request and only then asks for the client's certificate, as IIS does.
// Go's server cannot, so this is OpenSSL's, driven through its console.
func serveRenegotiating(t *testing.T, id testcert.Identity) string {
	server := exec.CommandContext(t.Context(), testenv.Program(t, "openssl"), "s_server", "-accept", "127.0.0.1:0", "-tls1_2",
		"-cert", id.Certificate, "-key", id.KeyFile, "-CAfile", id.Certificate, "-state")
	console, _ := server.StdinPipe()
	out, _ := server.StdoutPipe()
	server.Stderr = server.Stdout
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	lines := bufio.NewScanner(out)
	await := func(text string) (rest string) {
		for found := false; !found && lines.Scan(); {
			_, rest, found = strings.Cut(lines.Text(), text)
		}
		return rest
	}
	address := await("ACCEPT ")
	go func() {
		await("POST /")
		fmt.Fprintln(console, "R")
		await("read client certificate")
		await("write finished")
		fmt.Fprint(console, ok)
	}()
	return "https://" + address
}

func TestRenegotiation(t *testing.T) {
	id := testcert.New(t, "iis")
	settings := adapters.TLS{CA: id.Certificate, Certificate: id.Certificate, Key: id.KeyFile}
	expect(t, connect(t, adapters.Settings{Endpoint: serveRenegotiating(t, id), TLS: &settings}), task.InDoubt, "set tls.renegotiation")
	settings.Renegotiation = true
	expect(t, connect(t, adapters.Settings{Endpoint: serveRenegotiating(t, id), TLS: &settings}), task.Replied, "ok")
}

func TestProxy(t *testing.T) {
	secure := testcert.New(t, "erp")
	plain, tunnelled := serve(t, echoCredentials), serveTLS(t, secure, &tls.Config{})
	proxy := serveRaw(t, func(p *peer) {
		switch r := p.next(); {
		case r.Header.Get("Proxy-Authorization") != "Basic dTpw":
			fmt.Fprint(p, "HTTP/1.1 407 No\r\n\r\n")
		case r.Method != http.MethodConnect:
			fmt.Fprint(p, "HTTP/1.1 200 OK\r\n\r\n", r.RequestURI)
		default:
			if far, err := net.Dial("tcp", r.Host); err == nil {
				defer far.Close()
				fmt.Fprint(p, "HTTP/1.1 200 OK\r\n\r\n")
				go func() { _, _ = io.Copy(p, far) }()
				_, _ = io.Copy(far, p)
			}
		}
	})
	settings := adapters.Settings{Endpoint: tunnelled, Proxy: adapters.Secret(proxy), TLS: &adapters.TLS{CA: secure.Certificate}}
	expect(t, connect(t, settings), task.Unsent, "407")
	settings.Proxy = adapters.Secret(strings.Replace(proxy, "//", "//u:p@", 1))
	if got := expect(t, connect(t, settings), task.Replied, ""); got.Message != "0 certificates" {
		t.Errorf("through the tunnel: %s", got.Message)
	}
	settings.Endpoint = plain + "/path"
	expect(t, connect(t, settings), task.Replied, plain+"/path")
}
