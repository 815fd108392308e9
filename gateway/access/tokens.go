package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"

	"castile/people/org"
)

// tokenPrefix tells a token from a password, and lets a scanner find one that has leaked.
const tokenPrefix = "castile_"

// isToken leaves a password that merely starts like a token a password.
func isToken(text string) bool {
	random, ok := strings.CutPrefix(text, tokenPrefix)
	return ok && len(random) >= 26 && strings.Trim(random, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}

// A Token signs in a local user, with that user's rights, until it expires or is revoked.
type Token struct {
	ID        string    `json:"id"`
	User      string    `json:"user"`
	Note      string    `json:"note,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt"`
}

func (t Token) live() bool { return time.Now().Before(t.ExpiresAt) }

// digest needs no salt or slowness, since a token is 128 random bits.
func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Issue makes a token, and returns its secret this once. It also forgets those that have expired.
func (d *Directory) Issue(ctx context.Context, user, note string, life time.Duration) (token Token, secret string, err error) {
	if org.IsExternal(user) {
		return token, "", invalid("a token would outlive %s's account in their directory; give it to a local user", user)
	}
	now := time.Now().UTC()
	token = Token{ID: strings.ToLower(rand.Text()[:12]), User: user, Note: note, CreatedAt: now, ExpiresAt: now.Add(life)}
	secret = tokenPrefix + rand.Text()
	return token, secret, d.change(ctx, func(s *Snapshot) error {
		maps.DeleteFunc(s.Tokens, func(_ string, t Token) bool { return !t.live() })
		s.Tokens[digest(secret)] = token
		return d.requireUser(user)
	})
}

// Tokens lists the tokens, the oldest first.
func (d *Directory) Tokens() []Token {
	return slices.SortedFunc(maps.Values(d.current.Load().snapshot.Tokens), func(a, b Token) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
}

// Revoke ends a token.
func (d *Directory) Revoke(ctx context.Context, id string) error {
	return d.change(ctx, func(s *Snapshot) error {
		before := len(s.Tokens)
		if maps.DeleteFunc(s.Tokens, func(_ string, t Token) bool { return t.ID == id }); len(s.Tokens) == before {
			return invalid("no token has that id; `castile tokens` lists them")
		}
		return nil
	})
}

// signInWithToken takes "" for a name that was not given.
func (d *Directory) signInWithToken(ctx context.Context, name, secret string) (User, error) {
	key := digest(secret)
	if _, known := d.current.Load().snapshot.Tokens[key]; !known {
		d.CatchUp(ctx)
	}
	e := d.current.Load()
	token := e.snapshot.Tokens[key]
	if !token.live() || name != "" && name != token.User {
		return User{}, ErrWrongToken
	}
	return e.user(token.User), nil
}
