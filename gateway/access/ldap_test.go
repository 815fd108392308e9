package access

import (
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	"castile/gateway/access/ldaptest"
)

func withLDAP(t *testing.T, url string) *Directory {
	t.Helper()
	d, _ := open(t, newStore(t), "secret")
	apply(t, d, company)
	var err error
	d.LDAP, err = NewLDAP(LDAPConfig{URL: url, Base: "dc=example,dc=com", BindDN: "uid=search,dc=example,dc=com", BindPassword: "search-pw"})
	must(t, err)
	return d
}

func TestLDAPGroupsBecomeRoles(t *testing.T) {
	url, stop := ldaptest.Start(t)
	d := withLDAP(t, url)
	lena := User{Name: "ldap:lena", Rights: []Right{Work}, Roles: []string{"assessor"}, Domains: []string{"claims"}, Email: "Lena@example.com"}
	for _, spelling := range []string{"lena", "LENA", " lena "} {
		expect(t, expectSignIn(t, d, spelling, "Lena-pw", nil), lena)
	}
	expect(t, d.Chart().Members("assessor"), []string{"ann", "bob", "ldap:lena"})
	for _, wrong := range [][2]string{{"lena", ""}, {"lena", "lena-pw"}, {"le*", "Lena-pw"}, {"lena)(uid=*", "Lena-pw"}, {"ldap:lena", "Lena-pw"}} {
		expectSignIn(t, d, wrong[0], wrong[1], ErrWrongCredentials)
	}

	expectSignIn(t, d, Admin, "admin-pw", ErrWrongCredentials)
	expect(t, expectSignIn(t, d, "Admin", "admin-pw", nil), User{Name: "ldap:admin", Domains: []string{""}, Email: "admin@example.com"})
	for i := range MaxGuesses {
		expectSignIn(t, d, "search", fmt.Sprint(i), ErrWrongCredentials)
	}
	expectSignIn(t, d, "SEARCH", "search-pw", ErrThrottled)

	stop()
	apply(t, d, "roles: {assessor: {}}")
	expect(t, expectSignIn(t, d, "lena", "Lena-pw", nil).Roles, nil)
	for _, v := range d.vouched.Values() {
		v.until = time.Now()
	}
	expectSignIn(t, d, "lena", "Lena-pw", ErrUnavailable)
	expectSignIn(t, d, Admin, "secret", nil)
	expect(t, Challenge(http.Header{}, ErrUnavailable), http.StatusServiceUnavailable)
}

func TestLDAPIsNotUsedInTheClearWhereTLSIsRequired(t *testing.T) {
	url, _ := ldaptest.Start(t)
	d := withLDAP(t, url)
	d.LDAP.startTLS = true
	expectSignIn(t, d, "lena", "Lena-pw", ErrUnavailable)
}

func TestASilentLDAPServerIsGivenUpOn(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	expectSignIn(t, withLDAP(t, "ldap://"+silent.Addr().String()), "lena", "Lena-pw", ErrUnavailable)
}
