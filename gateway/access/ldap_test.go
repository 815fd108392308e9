package access

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"castile/internal/testenv"
)

// The server takes a bind with an empty password, as Active Directory does.
const slapdConfig = `include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/inetorgperson.schema
modulepath /usr/lib/ldap
moduleload back_mdb
allow bind_anon_dn
database mdb
suffix "dc=example,dc=com"
directory %s
access to attrs=userPassword by anonymous auth
access to * by users read
`

func entries() string {
	ldif := "dn: dc=example,dc=com\nobjectClass: domain\n\ndn: ou=groups,dc=example,dc=com\nobjectClass: organizationalUnit\n\n" +
		"dn: cn=assessors,ou=groups,dc=example,dc=com\nobjectClass: groupOfNames\nmember: uid=Lena,dc=example,dc=com\n\n"
	for _, uid := range []string{"Lena", "admin", "search"} {
		ldif += fmt.Sprintf("dn: uid=%s,dc=example,dc=com\nobjectClass: inetOrgPerson\ncn: x\nsn: x\nmail: %[1]s@example.com\nuserPassword: %[1]s-pw\n\n", uid)
	}
	return ldif
}

func startSlapd(t *testing.T) (url string, stop func()) {
	t.Helper()
	dir := t.TempDir()
	config, ldif := filepath.Join(dir, "slapd.conf"), filepath.Join(dir, "entries.ldif")
	must(t, os.WriteFile(config, fmt.Appendf(nil, slapdConfig, dir), 0o600))
	must(t, os.WriteFile(ldif, []byte(entries()), 0o600))
	if out, err := exec.Command(testenv.Program(t, "/usr/sbin/slapadd"), "-f", config, "-l", ldif).CombinedOutput(); err != nil {
		t.Fatalf("slapadd: %v\n%s", err, out)
	}
	address, err := testenv.FreeAddress()
	must(t, err)
	slapd := exec.Command("/usr/sbin/slapd", "-d", "0", "-f", config, "-h", "ldap://"+address)
	must(t, slapd.Start())
	stop = func() {
		_ = slapd.Process.Kill()
		_ = slapd.Wait()
	}
	t.Cleanup(stop)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			must(t, conn.Close())
			break
		}
	}
	return "ldap://" + address, stop
}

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
	url, stop := startSlapd(t)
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
	url, _ := startSlapd(t)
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
