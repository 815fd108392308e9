// Package testcert makes certificates for tests.
package testcert

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// An Identity is a self-signed RSA certificate, good for a client, a signer or a server on loopback.
type Identity struct {
	Pair                 tls.Certificate
	Certificate, KeyFile string // paths of PEM files
}

// New returns a fresh identity.
func New(t testing.TB, name string) Identity {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	id := Identity{Certificate: filepath.Join(dir, "certificate.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	written := errors.Join(write(id.Certificate, "CERTIFICATE", der), write(id.KeyFile, "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)))
	if id.Pair, err = tls.LoadX509KeyPair(id.Certificate, id.KeyFile); err != nil {
		t.Fatal(written, err)
	}
	return id
}

func write(path, kind string, der []byte) error {
	return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
}
