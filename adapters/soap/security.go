package soap

import (
	"cmp"
	"crypto/x509"
	"slices"

	"castile/adapters"
	"castile/adapters/wss"
)

// security is the ws_security setting with its files read. Any part may be nil.
type security struct {
	header  *wss.Header
	signer  *wss.Signer
	trusted []*x509.Certificate
}

func newSecurity(settings *adapters.Settings) (s security, err error) {
	w := settings.WSSecurity
	if w == nil {
		return s, nil
	}
	if w.Verify != nil {
		if s.trusted, err = settings.Certificates("ws_security.verify.certificate", w.Verify.Certificate); err != nil {
			return s, err
		}
	}
	if w.Sign != nil {
		if s.signer, err = newSigner(settings, w.Sign); err != nil {
			return s, err
		}
	}
	if w.UsernameToken == nil && w.Sign == nil && !w.Timestamp {
		return s, nil
	}
	s.header = &wss.Header{MustUnderstand: !w.OmitMustUnderstand}
	if t := w.UsernameToken; t != nil {
		s.header.Username, s.header.Password = t.Username, string(t.Password)
		s.header.Digest, s.header.Nonce, s.header.Created = t.Digest, t.Nonce, t.Created
	}
	if w.Timestamp || s.signer != nil && slices.Contains(s.signer.Parts, "timestamp") {
		s.header.TTL = cmp.Or(w.TTL, adapters.DefaultTimestampTTL)
	}
	return s, nil
}

func newSigner(settings *adapters.Settings, sign *adapters.Signing) (*wss.Signer, error) {
	const key = "ws_security.sign"
	pair, err := settings.KeyPair(key, sign.Certificate, sign.Key)
	if err != nil {
		return nil, err
	}
	options := wss.SignOptions{Hash: wss.Hashes[sign.Algorithm], Digest: wss.Hashes[sign.Digest], Parts: sign.Parts, KeyReference: sign.KeyReference}
	if len(options.Parts) == 0 {
		options.Parts = []string{"body", "timestamp"}
	}
	signer, err := wss.NewSigner(pair, options)
	if err != nil {
		return nil, &adapters.SettingError{Key: key, Message: err.Error()}
	}
	return signer, nil
}
