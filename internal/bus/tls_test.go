package bus

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// loopbackCertificate returns a self-signed certificate, and a file that holds it with its key.
func loopbackCertificate(t *testing.T) (*tls.Config, string) {
	web := httptest.NewTLSServer(nil)
	defer web.Close()
	own, path := web.TLS.Certificates[0], filepath.Join(t.TempDir(), "broker.pem")
	check(t, os.WriteFile(path, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(own.PrivateKey))})...), 0o600))
	return &tls.Config{Certificates: []tls.Certificate{own}}, path
}

// behindTLS returns an amqps URL that leads to an amqp one.
func behindTLS(t *testing.T, plain string, config *tls.Config) string {
	u, listener := must(url.Parse(plain)), must(tls.Listen("tcp", "127.0.0.1:0", config))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", u.Host); err == nil {
				go func() { _, _ = io.Copy(near, far); _ = near.Close() }()
				go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
			}
		}
	}()
	return (&url.URL{Scheme: "amqps", User: u.User, Host: listener.Addr().String()}).String()
}

func certificateIsChecked(t *testing.T, s *site) {
	config, file := loopbackCertificate(t)
	s.embedded.CertFile, s.embedded.KeyFile = file, file
	centre := s.centre(sqlite(t))
	token, notes := s.admit(centre, "guarded"), centre.collect("note")
	if s.external != nil {
		token.url = behindTLS(t, token.url, config)
	}
	centre.Start()
	s.join(sqlite(t), token).Start()
	eventually(t, "a node refuses an unknown authority", func() bool { return strings.Contains(s.log.String(), "unknown authority") })

	trusting := s.open(sqlite(t), func(c Config) (*Bus, error) {
		c.CAFile = file
		return Join(c, token)
	})
	trusting.Start()
	check(t, trusting.Post(t.Context(), Message{To: Centre, Kind: "note", ID: "trusted"}))
	if m := next(t, notes); m.ID != "trusted" {
		t.Errorf("%s came", m.ID)
	}
}
