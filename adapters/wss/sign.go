package wss

import (
	"cmp"
	"crypto"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beevik/etree"
)

// SignOptions say what is signed and how.
type SignOptions struct {
	Hash   crypto.Hash // SHA-256 if zero
	Digest crypto.Hash // of the parts; Hash if zero
	// Parts are body, timestamp, username_token, addressing, or a header's local name. Those a message lacks are passed over.
	Parts []string
	// KeyReference is token (if empty), issuer_serial, thumbprint or subject_key_id.
	KeyReference string
}

// A Signer signs envelopes with an RSA key.
type Signer struct {
	SignOptions
	certificate *x509.Certificate
	key         *rsa.PrivateKey
}

const (
	x509Token     = oasis + "x509-token-profile-1.0#X509v3"
	subjectKeyID  = oasis + "x509-token-profile-1.0#X509SubjectKeyIdentifier"
	thumbprint    = "http://docs.oasis-open.org/wss/oasis-wss-soap-message-security-1.1#ThumbprintSHA1"
	certificateID = "castile-certificate"
)

// NewSigner returns a signer that uses the pair's key.
func NewSigner(pair tls.Certificate, options SignOptions) (*Signer, error) {
	key, ok := pair.PrivateKey.(*rsa.PrivateKey)
	if !ok {
		return nil, errors.New("signing needs an RSA key")
	}
	certificate, err := x509.ParseCertificate(pair.Certificate[0])
	if err != nil {
		return nil, err
	}
	if options.KeyReference == "subject_key_id" && len(certificate.SubjectKeyId) == 0 {
		return nil, errors.New("the certificate has no subject key identifier; choose another key_reference")
	}
	options.Hash = cmp.Or(options.Hash, crypto.SHA256)
	options.Digest = cmp.Or(options.Digest, options.Hash)
	return &Signer{options, certificate, key}, nil
}

// Sign adds a signature to the Security header of a UTF-8 envelope. Nothing may change the result afterwards.
func (s *Signer) Sign(text []byte) ([]byte, error) {
	e, err := parseEnvelope(text)
	if err != nil {
		return nil, err
	}
	security := only(e.header, Namespace, "Security")
	if security == nil {
		return nil, errors.New("signing needs exactly one Security header")
	}
	parts := s.parts(e, security)
	if len(parts) == 0 {
		return nil, fmt.Errorf("the message has none of the parts to sign: %s", strings.Join(s.Parts, ", "))
	}
	signature := etree.NewElement("ds:Signature")
	signature.CreateAttr("xmlns:ds", dsig)
	info := signature.CreateElement("ds:SignedInfo")
	addMethod(info, "ds:CanonicalizationMethod", exclusiveC14N)
	addMethod(info, "ds:SignatureMethod", signatureMethods[s.Hash])
	for i, part := range parts {
		reference := info.CreateElement("ds:Reference")
		reference.CreateAttr("URI", "#"+identify(part, fmt.Sprintf("castile-part-%d", i+1)))
		addMethod(reference.CreateElement("ds:Transforms"), "ds:Transform", exclusiveC14N)
		addMethod(reference, "ds:DigestMethod", digestMethods[s.Digest])
		reference.CreateElement("ds:DigestValue").SetText(encode(sum(s.Digest, canonical(part, ""))))
	}
	signed, err := rsa.SignPKCS1v15(nil, s.key, s.Hash, sum(s.Hash, canonical(info, "")))
	if err != nil {
		return nil, err
	}
	signature.CreateElement("ds:SignatureValue").SetText(encode(signed))
	s.referToKey(signature.CreateElement("ds:KeyInfo").CreateElement(security.Space+":SecurityTokenReference"), security)
	security.AddChild(signature)
	return e.document.WriteToBytes()
}

func (s *Signer) parts(e *envelope, security *etree.Element) []*etree.Element {
	var parts []*etree.Element
	if slices.Contains(s.Parts, "timestamp") {
		parts = children(security, UtilityNamespace, "Timestamp")
	}
	if slices.Contains(s.Parts, "username_token") {
		parts = append(parts, children(security, Namespace, "UsernameToken")...)
	}
	for _, header := range e.header.ChildElements() {
		addressing := slices.Contains(s.Parts, "addressing") && strings.HasSuffix(header.NamespaceURI(), "/addressing")
		if header != security && (addressing || slices.Contains(s.Parts, header.Tag)) {
			parts = append(parts, header)
		}
	}
	if slices.Contains(s.Parts, "body") {
		parts = append(parts, e.body)
	}
	return parts
}

// referToKey says in reference which certificate signed, and puts a token that it names into security.
func (s *Signer) referToKey(reference, security *etree.Element) {
	binary := func(parent *etree.Element, local, valueType string, data []byte) *etree.Element {
		e := parent.CreateElement(security.Space + ":" + local)
		e.CreateAttr("EncodingType", base64Binary)
		e.CreateAttr("ValueType", valueType)
		e.SetText(encode(data))
		return e
	}
	switch s.KeyReference {
	case "thumbprint":
		binary(reference, "KeyIdentifier", thumbprint, sum(crypto.SHA1, s.certificate.Raw))
	case "subject_key_id":
		binary(reference, "KeyIdentifier", subjectKeyID, s.certificate.SubjectKeyId)
	case "issuer_serial":
		var issuer pkix.RDNSequence // unlike Issuer, it keeps the order of the name's parts
		_, _ = asn1.Unmarshal(s.certificate.RawIssuer, &issuer)
		serial := reference.CreateElement("ds:X509Data").CreateElement("ds:X509IssuerSerial")
		serial.CreateElement("ds:X509IssuerName").SetText(issuer.String())
		serial.CreateElement("ds:X509SerialNumber").SetText(s.certificate.SerialNumber.String())
	default:
		id := identify(binary(security, "BinarySecurityToken", x509Token, s.certificate.Raw), certificateID)
		link := reference.CreateElement(security.Space + ":Reference")
		link.CreateAttr("URI", "#"+id)
		link.CreateAttr("ValueType", x509Token)
	}
}

// identify returns the wsu:Id of e, giving it the proposed one if it has none.
func identify(e *etree.Element, proposed string) string {
	for _, attr := range e.Attr {
		if attr.Key == "Id" && attr.NamespaceURI() == UtilityNamespace {
			return attr.Value
		}
	}
	e.CreateAttr("xmlns:wsu", UtilityNamespace)
	e.CreateAttr("wsu:Id", proposed)
	return proposed
}

func addMethod(parent *etree.Element, tag, algorithm string) {
	parent.CreateElement(tag).CreateAttr("Algorithm", algorithm)
}
