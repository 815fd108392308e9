// Package ldaptest runs an OpenLDAP server for tests.
package ldaptest

import (
	"fmt"
	"net"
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

func entries() []byte {
	ldif := []byte("dn: dc=example,dc=com\nobjectClass: domain\n\ndn: ou=groups,dc=example,dc=com\nobjectClass: organizationalUnit\n\n" +
		"dn: cn=assessors,ou=groups,dc=example,dc=com\nobjectClass: groupOfNames\nmember: uid=Lena,dc=example,dc=com\n\n")
	for _, uid := range []string{"Lena", "admin", "search"} {
		ldif = fmt.Appendf(ldif, "dn: uid=%s,dc=example,dc=com\nobjectClass: inetOrgPerson\ncn: x\nsn: x\nmail: %[1]s@example.com\nuserPassword: %[1]s-pw\n\n", uid)
	}
	return ldif
}

// Start runs a directory until stop is called or the test ends. Under dc=example,dc=com it has the users Lena, admin and search,
// each with their name and "-pw" as password. Lena is in cn=assessors,ou=groups.
func Start(t *testing.T) (url string, stop func()) {
	t.Helper()
	dir := t.TempDir()
	config, ldif := filepath.Join(dir, "slapd.conf"), filepath.Join(dir, "entries.ldif")
	must(t, os.WriteFile(config, fmt.Appendf(nil, slapdConfig, dir), 0o600))
	must(t, os.WriteFile(ldif, entries(), 0o600))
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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
