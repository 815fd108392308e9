package wss

import (
	"crypto"
	_ "crypto/sha256" // these register the hashes named below
	_ "crypto/sha512"
	"errors"
	"io"

	"github.com/beevik/etree"

	"castile/internal/xmlin"
)

const dsig = "http://www.w3.org/2000/09/xmldsig#"

// Hashes maps the name of each supported hash to it.
var Hashes = map[string]crypto.Hash{"sha1": crypto.SHA1, "sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512}

var (
	digestMethods = map[crypto.Hash]string{
		crypto.SHA1:   dsig + "sha1",
		crypto.SHA256: "http://www.w3.org/2001/04/xmlenc#sha256",
		crypto.SHA384: "http://www.w3.org/2001/04/xmldsig-more#sha384",
		crypto.SHA512: "http://www.w3.org/2001/04/xmlenc#sha512",
	}
	signatureMethods = map[crypto.Hash]string{
		crypto.SHA1:   dsig + "rsa-sha1",
		crypto.SHA256: "http://www.w3.org/2001/04/xmldsig-more#rsa-sha256",
		crypto.SHA384: "http://www.w3.org/2001/04/xmldsig-more#rsa-sha384",
		crypto.SHA512: "http://www.w3.org/2001/04/xmldsig-more#rsa-sha512",
	}
)

// An envelope is a SOAP message as a tree that keeps its prefixes.
type envelope struct {
	document     *etree.Document
	header, body *etree.Element // header may be nil
}

// parseEnvelope reads UTF-8. It admits one Header and one Body and nothing else, so that no reader can choose another.
func parseEnvelope(text []byte) (*envelope, error) {
	// etree accepts a DOCTYPE, a second root and repeated attributes, all of which let two parsers disagree.
	strict := xmlin.NewReader(text, xmlin.Options{Charset: "utf-8"})
	for strict.Next() != xmlin.Done {
		continue
	}
	if err := strict.Err(); err != nil {
		return nil, err
	}
	e := &envelope{document: etree.NewDocument()}
	e.document.ReadSettings.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	e.document.WriteSettings = etree.WriteSettings{CanonicalText: true, CanonicalAttrVal: true}
	if err := e.document.ReadFromBytes(text); err != nil {
		return nil, err
	}
	root := e.document.Root()
	rest := root.ChildElements()
	if len(rest) > 0 && is(rest[0], root.NamespaceURI(), "Header") {
		e.header, rest = rest[0], rest[1:]
	}
	if root.Tag != "Envelope" || len(rest) != 1 || !is(rest[0], root.NamespaceURI(), "Body") {
		return nil, errors.New("it is not an Envelope of at most one Header and exactly one Body")
	}
	e.body = rest[0]
	return e, nil
}

func is(e *etree.Element, namespace, local string) bool {
	return e.Tag == local && e.NamespaceURI() == namespace
}

// children returns the children of parent, which may be nil, that have this name.
func children(parent *etree.Element, namespace, local string) []*etree.Element {
	if parent == nil {
		return nil
	}
	var found []*etree.Element
	for _, child := range parent.ChildElements() {
		if is(child, namespace, local) {
			found = append(found, child)
		}
	}
	return found
}

// only returns the one child that has this name, and nil if there are more or none.
func only(parent *etree.Element, namespace, local string) *etree.Element {
	if found := children(parent, namespace, local); len(found) == 1 {
		return found[0]
	}
	return nil
}

func sum(hash crypto.Hash, data []byte) []byte {
	h := hash.New()
	h.Write(data)
	return h.Sum(nil)
}
