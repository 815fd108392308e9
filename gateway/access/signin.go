package access

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"castile/people/org"
)

// The ways in which signing in fails.
var (
	ErrNoCredentials    = errors.New("credentials are required: send a user and password by HTTP Basic, or a bearer token")
	ErrWrongCredentials = errors.New("the user or password is wrong")
	ErrWrongToken       = errors.New("the token is wrong, expired or revoked; get a new one")
	ErrThrottled        = errors.New("too many wrong passwords; try again in a minute")
	ErrUnavailable      = errors.New("the directory that signs users in is not answering; try again shortly")
)

// maxNameBytes bounds what a failed sign-in leaves in memory. No user's name is as long.
const maxNameBytes = 513

// SignIn identifies the sender of a request by HTTP Basic, a bearer token, or the common name of a verified client certificate.
func (d *Directory) SignIn(r *http.Request) (User, error) {
	if name, password, ok := r.BasicAuth(); ok {
		return d.SignInWithPassword(r, name, password)
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return d.SignInWithPassword(r, "", strings.TrimSpace(token))
	}
	if r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
		if e, name := d.current.Load(), r.TLS.VerifiedChains[0][0].Subject.CommonName; e.isLocal(name) {
			return e.user(name), nil
		}
	}
	return User{}, ErrNoCredentials
}

// SignInWithPassword identifies the sender of a request by a password found elsewhere in it.
// The password may be the user's API token; with no name, it may be any token. A local user's name is never tried on LDAP.
func (d *Directory) SignInWithPassword(r *http.Request, name, password string) (User, error) {
	ctx := r.Context()
	switch {
	case isToken(password):
		return d.signInWithToken(ctx, name, password)
	case name == "":
		return d.signInWithOIDC(ctx, password)
	case len(name) > maxNameBytes || password == "":
		return User{}, ErrWrongCredentials
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	from, proof := source{host, strings.ToLower(strings.TrimSpace(name))}, d.checker.proof(password)
	if d.checker.failures.exhausted(from) {
		return User{}, ErrThrottled
	}
	e := d.current.Load()
	if e.accounts[name].provedBy(proof) {
		return e.user(name), nil
	}
	if known := d.vouched.find(voucherKey{name, *proof}); known != nil && !e.isLocal(name) {
		return known.user(e.chart), nil
	}

	d.CatchUp(ctx)
	if e = d.current.Load(); d.LDAP != nil && !e.isLocal(name) {
		return d.signInWithLDAP(ctx, from, name, password)
	}
	if err := d.checker.check(ctx, e.accounts[name], from, password); err != nil {
		return User{}, err
	}
	return e.user(name), nil
}

const catchUpPatience = 2 * time.Second

// CatchUp lets a change that another node has just made count at once. Without the database, the last copy stands.
func (d *Directory) CatchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, catchUpPatience)
	defer cancel()
	_ = d.refresh(ctx)
}

func (e *edition) isLocal(name string) bool {
	_, listed := e.snapshot.Users[name]
	return listed && !org.IsExternal(name)
}

func (e *edition) user(name string) User {
	person, _ := e.chart.Person(name)
	return User(person)
}

// Challenge sets the headers that go with a failure to sign in, and returns its HTTP status.
func Challenge(header http.Header, err error) int {
	switch {
	case errors.Is(err, ErrThrottled):
		header.Set("Retry-After", strconv.Itoa(int(ThrottleWindow.Seconds())))
		return http.StatusTooManyRequests
	case errors.Is(err, ErrUnavailable):
		header.Set("Retry-After", "5")
		return http.StatusServiceUnavailable
	}
	header.Set("WWW-Authenticate", `Basic realm="Castile", charset="UTF-8"`)
	if errors.Is(err, ErrWrongToken) {
		header.Add("WWW-Authenticate", `Bearer realm="Castile", error="invalid_token"`)
	}
	return http.StatusUnauthorized
}
