package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"castile/internal/store"
	"castile/people/org"
)

// ErrInvalid is the error for a change to the organisation that is not allowed.
var ErrInvalid = errors.New("cannot make the change")

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// A Snapshot is an organisation with all that signs its users in. It holds no secret that could be replayed.
type Snapshot struct {
	org.Organisation
	Applied   []string                  `json:"applied,omitempty"`   // the users that the last Apply listed
	Seen      map[string]org.Membership `json:"seen,omitempty"`      // the directories' users, as they last signed in
	Passwords map[string]string         `json:"passwords,omitempty"` // hashes, by user
	Tokens    map[string]Token          `json:"tokens,omitempty"`    // by digest
}

func decode(document string) (*Snapshot, error) {
	s := &Snapshot{Organisation: org.Organisation{Users: map[string]org.Profile{}},
		Seen: map[string]org.Membership{}, Passwords: map[string]string{}, Tokens: map[string]Token{}}
	return s, json.Unmarshal([]byte(document), s)
}

// prune drops what refers to a role or user that has gone.
func (s *Snapshot) prune() {
	s.Organisation = s.Pruned()
	gone := func(name string) bool {
		_, known := s.Users[name]
		return !known
	}
	s.Applied = slices.DeleteFunc(s.Applied, gone)
	maps.DeleteFunc(s.Passwords, func(name, _ string) bool { return gone(name) })
	maps.DeleteFunc(s.Tokens, func(_ string, token Token) bool { return gone(token.User) })
}

// An edition is one revision of the snapshot, ready for use. It is immutable.
type edition struct {
	stored   store.Organisation
	snapshot *Snapshot
	chart    *org.Chart
	accounts map[string]*account
}

// A Directory holds the organisation, and signs its users in. The store has the truth, and the Directory a copy.
type Directory struct {
	// LDAP and OIDC vouch for users beside the local ones. Set them, and Log, before the first sign-in.
	LDAP *LDAP
	OIDC *OIDC
	Log  *slog.Logger

	store      *store.Store
	changed    <-chan struct{}
	checker    *checker
	vouched    *vouchers
	changing   sync.Mutex
	installing sync.Mutex
	current    atomic.Pointer[edition]
}

const topic = "organisation"

// Load reads the organisation in a store, which may be empty.
func Load(ctx context.Context, s *store.Store) (*Directory, error) {
	d := &Directory{Log: slog.New(slog.DiscardHandler), store: s, changed: s.Watch(topic), checker: newChecker(), vouched: newVouchers()}
	d.current.Store(&edition{stored: store.Organisation{Revision: -1}})
	return d, d.refresh(ctx)
}

// Follow keeps up with the changes that other nodes make, until ctx ends.
func (d *Directory) Follow(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.changed:
		}
		if err := d.refresh(ctx); err != nil && ctx.Err() == nil {
			d.Log.Warn("the organisation could not be read again", "error", err)
		}
	}
}

func (d *Directory) refresh(ctx context.Context) error {
	stored, err := d.store.OrganisationAfter(ctx, d.Revision())
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	d.installing.Lock()
	defer d.installing.Unlock()
	old := d.current.Load()
	if stored.Revision <= old.stored.Revision {
		return nil
	}
	snapshot, err := decode(stored.Document)
	if err != nil {
		return err
	}
	next := &edition{stored, snapshot, org.NewChart(snapshot.Organisation, snapshot.Seen), map[string]*account{}}
	for name, hash := range snapshot.Passwords {
		if next.accounts[name] = old.accounts[name]; old.accounts[name] == nil || old.accounts[name].hash != hash {
			next.accounts[name] = &account{hash: hash}
		}
	}
	d.current.Store(next)
	return nil
}

// Chart returns the organisation as it now stands.
func (d *Directory) Chart() *org.Chart { return d.current.Load().chart }

// Organisation returns the departments, roles and users. The caller must not change them.
func (d *Directory) Organisation() org.Organisation { return d.current.Load().snapshot.Organisation }

// Revision grows with every change.
func (d *Directory) Revision() int64 { return d.current.Load().stored.Revision }

// Snapshot returns all that the task server of some domains needs in order to sign in their people, and nothing of others'.
func (d *Directory) Snapshot(domains ...string) Snapshot {
	e := d.current.Load()
	part := Snapshot{Organisation: e.chart.Part(domains...), Seen: maps.Clone(e.snapshot.Seen),
		Passwords: maps.Clone(e.snapshot.Passwords), Tokens: maps.Clone(e.snapshot.Tokens)}
	maps.DeleteFunc(part.Seen, func(name string, _ org.Membership) bool {
		_, within := part.Users[name]
		return !within
	})
	part.prune()
	return part
}

// Install replaces all that the Directory holds with a Snapshot of another.
func (d *Directory) Install(ctx context.Context, snapshot Snapshot) error {
	return d.rewrite(ctx, func(s *Snapshot) error {
		*s = snapshot
		return nil
	})
}

// change is rewrite for an edit that must leave the organisation sound, and with an administrator if it had one.
func (d *Directory) change(ctx context.Context, edit func(*Snapshot) error) error {
	return d.rewrite(ctx, func(s *Snapshot) error {
		before := localAdministrators(s)
		if err := edit(s); err != nil {
			return err
		}
		if err := check(s.Organisation); err != nil {
			return err
		}
		if len(before) > 0 && len(localAdministrators(s)) == 0 {
			return invalid("%s is the only administrator; give another local user that right first", before[0])
		}
		s.prune()
		return nil
	})
}

func check(o org.Organisation) error {
	var messages []string
	for _, f := range o.Check() {
		messages = append(messages, f.Message)
	}
	if messages != nil {
		return invalid("%s", strings.Join(messages, ". "))
	}
	return nil
}

func localAdministrators(s *Snapshot) []string {
	return slices.DeleteFunc(org.NewChart(s.Organisation, nil).Administrators(), org.IsExternal)
}

// rewrite stores what edit does to a copy of the latest snapshot. If another node got in first, it edits that one's.
func (d *Directory) rewrite(ctx context.Context, edit func(*Snapshot) error) error {
	d.changing.Lock()
	defer d.changing.Unlock()
	err := store.ErrStale
	for errors.Is(err, store.ErrStale) {
		err = d.tryRewrite(ctx, edit)
	}
	return err
}

func (d *Directory) tryRewrite(ctx context.Context, edit func(*Snapshot) error) error {
	if err := d.refresh(ctx); err != nil {
		return err
	}
	stored := d.current.Load().stored
	snapshot, err := decode(stored.Document)
	if err != nil {
		return err
	}
	if err := edit(snapshot); err != nil {
		return err
	}
	document, err := json.Marshal(snapshot)
	if err != nil || string(document) == stored.Document {
		return err
	}
	if err := d.store.ReplaceOrganisation(ctx, stored.Revision, string(document)); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	defer d.store.Announce(ctx, topic)
	return d.refresh(ctx)
}
