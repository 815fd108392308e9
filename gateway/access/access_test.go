package access

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"castile/internal/store"
)

func newStore(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "castile.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func open(t *testing.T, s *store.Store, adminPassword string) (*Directory, string) {
	t.Helper()
	d, generated, err := Open(t.Context(), s, adminPassword)
	if err != nil {
		t.Fatal(err)
	}
	return d, generated
}

func expectSignIn(t *testing.T, d *Directory, name, password string, want error) {
	t.Helper()
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.SetBasicAuth(name, password)
	if _, err := d.SignIn(r); !errors.Is(err, want) {
		t.Errorf("signing in as %s with %.20q gave %v, want %v", name, password, err, want)
	}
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
	if rows, _ := s.Users(t.Context()); !strings.HasPrefix(rows[0].PasswordHash, "$2") {
		t.Errorf("stored %q, want a bcrypt hash", rows[0].PasswordHash)
	}

	d, _ = open(t, s, "chosen")
	expectSignIn(t, d, Admin, password, ErrWrongCredentials)
	expectSignIn(t, d, Admin, "chosen", nil)
}

func TestAChangeTakesEffectAtOnce(t *testing.T) {
	d, _ := open(t, newStore(t), "secret")
	long := strings.Repeat("p", 100)
	set := func(password string) {
		if err := d.Set(t.Context(), User{Name: "erp", Rights: []Right{Start}}, password); err != nil {
			t.Fatal(err)
		}
	}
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
	for _, err := range []error{d.Remove(t.Context(), Admin), d.Set(t.Context(), User{Name: Admin, Rights: []Right{Work}}, "")} {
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
