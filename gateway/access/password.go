package access

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/bcrypt"
)

// An account is a password's hash. A new password replaces the account, and so forgets its proof.
type account struct {
	hash string
	// proof is a keyed digest of the password, once the slow hash has accepted it. It never leaves memory.
	proof atomic.Pointer[[sha256.Size]byte]
}

func hashPassword(password string) string {
	// It fails only on a cost out of range or more than 72 bytes, which condense rules out.
	hash, _ := bcrypt.GenerateFromPassword(condense(password), bcrypt.DefaultCost)
	return string(hash)
}

func condense(password string) []byte {
	sum := sha256.Sum256([]byte(password))
	return base64.StdEncoding.AppendEncode(nil, sum[:])
}

// decoyHash makes a wrong name take as long as a wrong password.
var decoyHash = sync.OnceValue(func() string { return hashPassword(rand.Text()) })

// A checker pays for the slow hash once per password, and on one core at most, so that guessing cannot starve real work.
type checker struct {
	key      []byte
	turn     chan struct{}
	failures *failures
}

func newChecker() *checker {
	return &checker{key: []byte(rand.Text()), turn: make(chan struct{}, 1), failures: newFailures()}
}

func (c *checker) proof(password string) *[sha256.Size]byte {
	mac := hmac.New(sha256.New, c.key)
	mac.Write([]byte(password))
	return (*[sha256.Size]byte)(mac.Sum(nil))
}

func (a *account) provedBy(proof *[sha256.Size]byte) bool {
	if a == nil {
		return false
	}
	known := a.proof.Load()
	return known != nil && hmac.Equal(known[:], proof[:])
}

func (a *account) accepts(password string) bool {
	if a == nil {
		a = &account{hash: decoyHash()}
	}
	return bcrypt.CompareHashAndPassword([]byte(a.hash), condense(password)) == nil
}

// check returns nil if password is that of a, which is nil for an unknown name.
func (c *checker) check(ctx context.Context, a *account, from source, password string) error {
	proof := c.proof(password)
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// Those ahead in the queue may have settled the matter.
	if c.failures.exhausted(from) {
		return ErrThrottled
	}
	if a.provedBy(proof) {
		return nil
	}
	if !a.accepts(password) {
		c.failures.add(from, *proof)
		return ErrWrongCredentials
	}
	a.proof.Store(proof)
	return nil
}
