package wss

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/beevik/etree"
)

// ErrUnsigned is returned for a message that carries no signature.
var ErrUnsigned = errors.New("it is not signed")

// maxPrefixes bounds an InclusiveNamespaces list, which is read before anything is known to be genuine.
const maxPrefixes = 64

// Verify checks that one of the trusted certificates signed a UTF-8 envelope's own Body, and its Timestamp if it has one.
// Whatever key the message names is ignored. It returns the local names of the headers that the signature does not cover.
func Verify(text []byte, trusted []*x509.Certificate, now time.Time) (unsigned []string, err error) {
	e, err := parseEnvelope(text)
	if err != nil {
		return nil, err
	}
	var signatures []*etree.Element
	for _, security := range children(e.header, Namespace, "Security") {
		signatures = append(signatures, children(security, dsig, "Signature")...)
	}
	if len(signatures) == 0 {
		return nil, ErrUnsigned
	}
	signature := signatures[0]
	info := only(signature, dsig, "SignedInfo")
	if err := checkSignature(signature, info, trusted); err != nil {
		return nil, err
	}
	covered, err := checkReferences(info, e.document.Root())
	if err != nil {
		return nil, err
	}
	// Elements are compared by identity, so a signed Body that was moved elsewhere vouches for nothing.
	if !covered[e.body] {
		return nil, errors.New("the signature does not cover the Body")
	}
	for _, timestamp := range children(signature.Parent(), UtilityNamespace, "Timestamp") {
		if !covered[timestamp] {
			return nil, errors.New("the signature does not cover the Timestamp")
		}
	}
	if err := checkTimestamps(covered, now); err != nil {
		return nil, err
	}
	for _, header := range e.header.ChildElements() {
		if !covered[header] && header != signature.Parent() {
			unsigned = append(unsigned, header.Tag)
		}
	}
	return unsigned, nil
}

// checkTimestamps heeds a signed Timestamp wherever it is, so that moving it away does not make an old message fresh.
func checkTimestamps(covered map[*etree.Element]bool, now time.Time) error {
	for e := range covered {
		if !is(e, UtilityNamespace, "Timestamp") {
			continue
		}
		if err := checkTimestamp(textOf(only(e, UtilityNamespace, "Created")), textOf(only(e, UtilityNamespace, "Expires")), now); err != nil {
			return err
		}
	}
	return nil
}

func checkSignature(signature, info *etree.Element, trusted []*x509.Certificate) error {
	hash, err := hashOf(only(info, dsig, "SignatureMethod"), signatureMethods)
	if err != nil {
		return err
	}
	data, err := transform(info, only(info, dsig, "CanonicalizationMethod"))
	if err != nil {
		return err
	}
	signed, _ := decode(textOf(only(signature, dsig, "SignatureValue"))) // a damaged one does not verify
	digest := sum(hash, data)
	if !slices.ContainsFunc(trusted, func(certificate *x509.Certificate) bool {
		key, ok := certificate.PublicKey.(*rsa.PublicKey)
		return ok && rsa.VerifyPKCS1v15(key, hash, digest, signed) == nil
	}) {
		return errors.New("the signature was not made with a trusted certificate")
	}
	return nil
}

func checkReferences(info, root *etree.Element) (map[*etree.Element]bool, error) {
	ids, covered := map[string][]*etree.Element{}, map[*etree.Element]bool{}
	collectIDs(root, ids)
	for _, reference := range children(info, dsig, "Reference") {
		uri := reference.SelectAttrValue("URI", "")
		id, local := strings.CutPrefix(uri, "#")
		if !local || len(ids[id]) != 1 {
			return nil, fmt.Errorf("the reference %q does not name exactly one element of the message", uri)
		}
		hash, err := hashOf(only(reference, dsig, "DigestMethod"), digestMethods)
		if err != nil {
			return nil, err
		}
		target := ids[id][0]
		data, err := transform(target, only(only(reference, dsig, "Transforms"), dsig, "Transform"))
		if err != nil {
			return nil, err
		}
		if want, _ := decode(textOf(only(reference, dsig, "DigestValue"))); !bytes.Equal(want, sum(hash, data)) {
			return nil, fmt.Errorf("%s was changed after it was signed", target.Tag)
		}
		covered[target] = true
	}
	return covered, nil
}

func collectIDs(e *etree.Element, ids map[string][]*etree.Element) {
	for _, attr := range e.Attr {
		if holders := ids[attr.Value]; strings.EqualFold(attr.Key, "id") && (len(holders) == 0 || holders[len(holders)-1] != e) {
			ids[attr.Value] = append(holders, e)
		}
	}
	for _, child := range e.ChildElements() {
		collectIDs(child, ids)
	}
}

func transform(e, method *etree.Element) ([]byte, error) {
	if algorithm := algorithmOf(method); algorithm != exclusiveC14N {
		return nil, fmt.Errorf("the signature must use exclusive canonicalisation as its one transform, not %q", algorithm)
	}
	var prefixList string
	if inclusive := only(method, exclusiveC14N, "InclusiveNamespaces"); inclusive != nil {
		prefixList = inclusive.SelectAttrValue("PrefixList", "")
	}
	if len(strings.Fields(prefixList)) > maxPrefixes {
		return nil, fmt.Errorf("the signature lists more than %d inclusive prefixes", maxPrefixes)
	}
	return canonical(e, prefixList), nil
}

func hashOf(method *etree.Element, known map[crypto.Hash]string) (crypto.Hash, error) {
	algorithm := algorithmOf(method)
	for hash, name := range known {
		if name == algorithm {
			return hash, nil
		}
	}
	return 0, fmt.Errorf("the signature's algorithm %q is not supported", algorithm)
}

func algorithmOf(method *etree.Element) string {
	if method == nil {
		return ""
	}
	return method.SelectAttrValue("Algorithm", "")
}

// textOf joins all the text of e, which may be nil, so that a comment cannot cut it short.
func textOf(e *etree.Element) string {
	if e == nil {
		return ""
	}
	var text strings.Builder
	for _, child := range e.Child {
		if data, ok := child.(*etree.CharData); ok {
			text.WriteString(data.Data)
		}
	}
	return text.String()
}
