package adapters

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
)

// KeyPair reads a certificate and its private key. The key of the enclosing setting is for errors.
func (s *Settings) KeyPair(setting, certificate, key string) (tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(s.Path(certificate), s.Path(cmp.Or(key, certificate)))
	if err != nil {
		return pair, &SettingError{setting + ".certificate", fmt.Sprintf("%v; it takes PEM files, the key unencrypted", err)}
	}
	return pair, nil
}

// Certificates reads a PEM file of at least one certificate. The setting's key is for errors.
func (s *Settings) Certificates(setting, name string) ([]*x509.Certificate, error) {
	data, err := os.ReadFile(s.Path(name))
	if err != nil {
		return nil, &SettingError{setting, err.Error()}
	}
	var certificates []*x509.Certificate
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, &SettingError{setting, fmt.Sprintf("%s: %v", name, err)}
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, &SettingError{setting, name + " holds no PEM certificate; convert a binary one with openssl x509 -inform der"}
	}
	return certificates, nil
}
