package bus

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
)

const tokenPrefix = "castile1."

var (
	namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)
	errBadToken = errors.New("the token is damaged or cut short; copy all of it, from " + tokenPrefix + " on")
)

// CheckName says why a node cannot have that name, or returns nil.
func CheckName(node string) error {
	if !namePattern.MatchString(node) || node == Centre {
		return fmt.Errorf("%q cannot name a node: use up to 64 letters, digits, - and _, and not %q", node, Centre)
	}
	return nil
}

// A Token is all that a node needs to join. Printed or logged, it shows only the node's name.
type Token struct {
	node, url         string
	password, signing string
	pin               []byte
}

// ParseToken reads what Reveal wrote.
func ParseToken(text string) (Token, error) {
	encoded, _, _ := strings.Cut(strings.TrimPrefix(strings.Trim(text, "\uFEFF \t\r\n"), tokenPrefix), ".")
	plain, err := base64.RawURLEncoding.DecodeString(encoded)
	fields := strings.SplitN(string(plain), "\n", 5)
	if err != nil || len(fields) != 5 || CheckName(fields[0]) != nil {
		return Token{}, errBadToken
	}
	token := Token{node: fields[0], url: fields[1], password: fields[2], signing: fields[3], pin: []byte(fields[4])}
	if !strings.Contains(text, token.Reveal()) {
		return Token{}, errBadToken
	}
	return token, nil
}

// Reveal returns the token as one word, which is a secret.
func (t Token) Reveal() string {
	plain := []byte(strings.Join([]string{t.node, t.url, t.password, t.signing, string(t.pin)}, "\n"))
	return fmt.Sprintf("%s%s.%08x", tokenPrefix, base64.RawURLEncoding.EncodeToString(plain), crc32.ChecksumIEEE(plain))
}

// Node returns the name of the node that the token admits.
func (t Token) Node() string { return t.node }

// Format keeps the secrets out of every fmt verb.
func (t Token) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "token of ", t.node) }

func (t Token) key() Key { return Key(hashOf(t.password) + "." + t.signing) }

// A Key is what the centre stores of a token: the hash of its password, and the secret that signs the node's messages.
// It cannot be used to log in to the broker, but is not to be shown.
type Key string

func (k Key) signing() string {
	_, signing, _ := strings.Cut(string(k), ".")
	return signing
}

func (k Key) admits(password string) bool {
	hash, _, _ := strings.Cut(string(k), ".")
	return subtle.ConstantTimeCompare([]byte(hash), []byte(hashOf(password))) == 1
}

func hashOf(password string) string {
	sum := sha256.Sum256([]byte(password))
	return hex.EncodeToString(sum[:])
}
