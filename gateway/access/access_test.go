package access

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"castile/internal/store"
	"castile/internal/testenv"
	"castile/internal/wire"
	"castile/people/org"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t testing.TB) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "castile.db"))
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func open(t testing.TB, s *store.Store, adminPassword string) (*Directory, string) {
	t.Helper()
	d, err := Load(t.Context(), s)
	must(t, err)
	generated, err := d.EnsureAdmin(t.Context(), adminPassword)
	must(t, err)
	return d, generated
}

// expectSignIn sends a password with no name as a bearer token.
func expectSignIn(t *testing.T, d *Directory, name, password string, want error) User {
	t.Helper()
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	if r.SetBasicAuth(name, password); name == "" {
		r.Header.Set("Authorization", "bearer "+password)
	}
	user, err := d.SignIn(r)
	if !errors.Is(err, want) {
		t.Errorf("signing in as %s with %.20q gave %v, want %v", name, password, err, want)
	}
	return user
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func set(t *testing.T, d *Directory, name string, account Account) {
	t.Helper()
	_, err := d.Set(t.Context(), name, account)
	must(t, err)
}

func apply(t *testing.T, d *Directory, file string) {
	t.Helper()
	o, findings := org.Parse("org.yaml", []byte(file))
	expect(t, findings, nil)
	must(t, d.Apply(t.Context(), o))
}

func TestTheFirstPasswordIsGeneratedOnceAndStoredHashed(t *testing.T) {
	s := newStore(t)
	_, password := open(t, s, "")
	d, again := open(t, s, "")
	if len(password) < 20 || again != "" {
		t.Fatalf("generated %q, then %q", password, again)
	}
	expectSignIn(t, d, Admin, password, nil)
	expectSignIn(t, d, Admin, password+"x", ErrWrongCredentials)
	expectSignIn(t, d, "nobody", password, ErrWrongCredentials)
	if stored, _ := s.OrganisationAfter(t.Context(), 0); !strings.Contains(stored.Document, `"$2`) || strings.Contains(stored.Document, password) {
		t.Errorf("stored %q, want a bcrypt hash", stored.Document)
	}

	d, _ = open(t, s, "chosen")
	expectSignIn(t, d, Admin, password, ErrWrongCredentials)
	expectSignIn(t, d, Admin, "chosen", nil)
}

func TestAChangeTakesEffectAtOnce(t *testing.T) {
	d, _ := open(t, newStore(t), "secret")
	long := strings.Repeat("p", 100)
	set := func(password string) { set(t, d, "erp", Account{Rights: []Right{Start}, Password: password}) }
	set("")
	expectSignIn(t, d, "erp", "", ErrWrongCredentials)
	set(long + "1")
	expectSignIn(t, d, "erp", long+"1", nil)
	set(long + "2")
	expectSignIn(t, d, "erp", long+"1", ErrWrongCredentials)
	set("")
	expectSignIn(t, d, "erp", long+"2", nil)
	if err := d.Remove(t.Context(), "erp"); err != nil {
		t.Fatal(err)
	}
	expectSignIn(t, d, "erp", long+"2", ErrWrongCredentials)
}

func TestTheLastAdministratorStays(t *testing.T) {
	d, _ := open(t, newStore(t), "secret")
	_, demoted := d.Set(t.Context(), Admin, Account{Rights: []Right{Work}})
	for _, err := range []error{d.Remove(t.Context(), Admin), demoted, d.Apply(t.Context(), org.Organisation{Users: map[string]org.Profile{Admin: {}}})} {
		if !errors.Is(err, ErrInvalid) {
			t.Errorf("got %v, want ErrInvalid", err)
		}
	}
}

func TestGuessingIsThrottledButAStalePasswordIsNot(t *testing.T) {
	d, _ := open(t, newStore(t), "secret")
	for range MaxGuesses + 1 {
		expectSignIn(t, d, Admin, "stale", ErrWrongCredentials)
	}
	expectSignIn(t, d, Admin, "secret", nil)
	for i := range MaxGuesses - 1 {
		expectSignIn(t, d, Admin, fmt.Sprint(i), ErrWrongCredentials)
	}
	expectSignIn(t, d, Admin, "secret", ErrThrottled)
}

func TestATokenSignsInItsUserUntilItExpiresOrIsRevoked(t *testing.T) {
	s := newStore(t)
	d, _ := open(t, s, "secret")
	set(t, d, "erp", Account{Rights: []Right{Start}})
	token, secret, err := d.Issue(t.Context(), "erp", "", time.Hour)
	must(t, err)
	_, kept, err := d.Issue(t.Context(), "erp", "", time.Hour)
	must(t, err)
	_, expired, err := d.Issue(t.Context(), "erp", "", -time.Second)
	must(t, err)

	expect(t, expectSignIn(t, d, "", secret, nil).Rights, []Right{Start})
	expect(t, expectSignIn(t, d, "erp", secret, nil).Name, "erp")
	expectSignIn(t, d, Admin, secret, ErrWrongToken)
	expectSignIn(t, d, "", expired, ErrWrongToken)
	expectSignIn(t, d, "", "secret", ErrWrongToken)
	stored, _ := s.OrganisationAfter(t.Context(), 0)
	expect(t, strings.Contains(stored.Document, strings.TrimPrefix(secret, tokenPrefix)), false)

	must(t, d.Revoke(t.Context(), token.ID))
	expectSignIn(t, d, "", secret, ErrWrongToken)
	expectSignIn(t, d, "", kept, nil)
	must(t, d.Remove(t.Context(), "erp"))
	set(t, d, "erp", Account{})
	expectSignIn(t, d, "", kept, ErrWrongToken)
}

const company = `
departments: {claims: {server: b}, sales: {domain: true}}
roles:
  assessor: {department: claims, groups: ["CN=Assessors, ou=groups, dc=example,dc=com", assessors], webhook: "https://example.com/hook"}
  seller: {department: sales, rights: start}
users:
  ann: {roles: assessor}
  bob: {roles: assessor}
  sue: {roles: seller}
`

func TestApplyReplacesOnlyWhatAFileListed(t *testing.T) {
	d, _ := open(t, newStore(t), "secret")
	apply(t, d, company)
	set(t, d, "ann", Account{Password: "ann's"})
	set(t, d, "shop", Account{Roles: []string{"seller", "assessor"}})
	away := []org.Absence{{Substitute: "bob"}}
	must(t, d.SetAbsences(t.Context(), "ann", away))
	expect(t, errors.Is(d.SetAbsences(t.Context(), "sue", away), ErrInvalid), true)
	revision := d.Revision()
	apply(t, d, company)
	expect(t, d.Revision(), revision)

	apply(t, d, "roles: {assessor: {}}\nusers: {ann: {roles: assessor}}")
	expect(t, d.Chart().Names(), []string{Admin, "ann", "shop"})
	expect(t, d.Organisation().Users["shop"].Roles, []string{"assessor"})
	expect(t, d.Organisation().Users["ann"].Absences, nil)
	expectSignIn(t, d, "ann", "ann's", nil)
}

func TestASnapshotSignsInOnlyItsDomainsPeople(t *testing.T) {
	centre, _ := open(t, newStore(t), "secret")
	apply(t, centre, company)
	set(t, centre, "ann", Account{Password: "ann's"})
	set(t, centre, "sue", Account{Password: "sue's"})
	sent, err := wire.Marshal(centre.Snapshot("claims"))
	must(t, err)
	for _, others := range []string{"sue", Admin, "hook"} {
		expect(t, strings.Contains(string(sent), `"`+others) || strings.Contains(string(sent), "/"+others), false)
	}

	var received Snapshot
	must(t, wire.Unmarshal(sent, &received))
	remote, err := Load(t.Context(), newStore(t))
	must(t, err)
	must(t, remote.Install(t.Context(), received))
	expect(t, expectSignIn(t, remote, "ann", "ann's", nil), expectSignIn(t, centre, "ann", "ann's", nil))
	expectSignIn(t, remote, "sue", "sue's", ErrWrongCredentials)
}

func TestNodesThatShareADatabaseLoseNoChange(t *testing.T) {
	url := testenv.Postgres(t)
	var nodes [2]*Directory
	for i := range nodes {
		s, err := store.OpenShared(t.Context(), url)
		must(t, err)
		t.Cleanup(func() { _ = s.Close() })
		nodes[i], _ = open(t, s, "secret")
	}
	var changes sync.WaitGroup
	for i := range 20 {
		changes.Go(func() { set(t, nodes[i%2], fmt.Sprint("user", i), Account{}) })
	}
	changes.Wait()
	token, secret, err := nodes[0].Issue(t.Context(), "user1", "", time.Hour)
	must(t, err)
	expectSignIn(t, nodes[1], "", secret, nil)
	expect(t, len(nodes[1].Users()), 21)

	go nodes[1].Follow(t.Context())
	must(t, nodes[0].Revoke(t.Context(), token.ID))
	for nodes[1].Revision() < nodes[0].Revision() {
		time.Sleep(time.Millisecond)
	}
	expectSignIn(t, nodes[1], "", secret, ErrWrongToken)
}

func BenchmarkSignIn(b *testing.B) {
	d, _ := open(b, newStore(b), "secret")
	_, token, err := d.Issue(b.Context(), Admin, "", time.Hour)
	must(b, err)
	for kind, password := range map[string]string{"password": "secret", "token": token} {
		b.Run(kind, func(b *testing.B) {
			r := httptest.NewRequest(http.MethodGet, "/", nil)
			r.SetBasicAuth(Admin, password)
			b.ReportAllocs()
			for warm := false; !warm || b.Loop(); warm = true {
				if _, err := d.SignIn(r); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
