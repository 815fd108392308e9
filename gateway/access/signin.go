package access

import (
	"errors"
	"net"
	"net/http"
	"strconv"
)

// The ways in which signing in fails.
var (
	ErrNoCredentials    = errors.New("credentials are required: send a user and password by HTTP Basic")
	ErrWrongCredentials = errors.New("the user or password is wrong")
	ErrThrottled        = errors.New("too many wrong passwords; try again in a minute")
)

// maxNameBytes bounds what a failed sign-in leaves in memory. No user's name is as long.
const maxNameBytes = 513

// SignIn identifies the sender of a request by HTTP Basic, or by the common name of a verified client certificate.
func (d *Directory) SignIn(r *http.Request) (User, error) {
	if name, password, ok := r.BasicAuth(); ok {
		return d.SignInWithPassword(r, name, password)
	}
	if r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
		if a := d.account(r.TLS.VerifiedChains[0][0].Subject.CommonName); a != nil {
			return a.User, nil
		}
	}
	return User{}, ErrNoCredentials
}

// SignInWithPassword identifies the sender of a request by a password found elsewhere in it.
func (d *Directory) SignInWithPassword(r *http.Request, name, password string) (User, error) {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	if len(name) > maxNameBytes {
		return User{}, ErrWrongCredentials
	}
	a := d.account(name)
	if err := d.checker.check(r.Context(), a, source{host, name}, password); err != nil {
		return User{}, err
	}
	return a.User, nil
}

// Challenge sets the headers that go with a failure to sign in, and returns its HTTP status.
func Challenge(header http.Header, err error) int {
	if errors.Is(err, ErrThrottled) {
		header.Set("Retry-After", strconv.Itoa(int(ThrottleWindow.Seconds())))
		return http.StatusTooManyRequests
	}
	header.Set("WWW-Authenticate", `Basic realm="Castile", charset="UTF-8"`)
	return http.StatusUnauthorized
}
