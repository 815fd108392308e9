package broker

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Trust says which certificate a broker must show: the pinned one, else one from the authorities in a PEM file,
// else one from the system's.
func Trust(pin []byte, caFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	switch {
	case len(pin) > 0:
		config.InsecureSkipVerify = true // the pin takes the place of names, dates and authorities
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if !bytes.Equal(pinOf(state.PeerCertificates[0]), pin) {
				return errors.New("its certificate is not the one in the token; check the address, or issue a new token")
			}
			return nil
		}
	case caFile != "":
		authorities, err := os.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
		}
	}
	return config, nil
}

func pinOf(certificate *x509.Certificate) []byte {
	sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return sum[:]
}

// ownCertificate makes the broker's certificate on first use.
func ownCertificate(dir string) (tls.Certificate, error) {
	path := filepath.Join(dir, "broker.pem")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := writeCertificate(path); err != nil {
			return tls.Certificate{}, err
		}
	}
	return tls.LoadX509KeyPair(path, path)
}

func writeCertificate(path string) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "Castile broker"}, NotBefore: time.Now(), NotAfter: time.Now().AddDate(100, 0, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "broker-*.tmp")
	if err != nil {
		return err
	}
	err = errors.Join(pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.Encode(file, &pem.Block{Type: "PRIVATE KEY", Bytes: key}), file.Sync(), file.Close())
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
