package access

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"castile/people/org"
)

const (
	// VouchedFor is how long a directory's word is taken before it is asked again.
	VouchedFor = time.Minute

	directoryTimeout   = 5 * time.Second
	rememberedVouchers = 10_000
)

// A voucher is a directory's word for who someone is.
type voucher struct {
	name, email string // the name has the directory's prefix
	groups      []string
	until       time.Time
	admitted    atomic.Pointer[admission]
}

// An admission is the user that a voucher amounts to under one chart.
type admission struct {
	chart *org.Chart
	user  User
}

func (v *voucher) membership(chart *org.Chart) org.Membership {
	m := org.Membership{Roles: chart.RolesOf(v.groups)}
	if org.IsAddress(v.email) {
		m.Email = v.email
	}
	return m
}

func (v *voucher) user(chart *org.Chart) User {
	a := v.admitted.Load()
	if a == nil || a.chart != chart {
		a = &admission{chart, User(chart.Admit(v.name, v.membership(chart)))}
		v.admitted.Store(a)
	}
	return a.user
}

type voucherKey struct {
	name  string
	proof [sha256.Size]byte
}

type vouchers struct {
	*lru.Cache[voucherKey, *voucher]
}

func newVouchers() *vouchers {
	cache, _ := lru.New[voucherKey, *voucher](rememberedVouchers) // fails only on a size below 1
	return &vouchers{cache}
}

func (c *vouchers) find(key voucherKey) *voucher {
	if v, ok := c.Get(key); ok && time.Now().Before(v.until) {
		return v
	}
	return nil
}

func (d *Directory) signInWithLDAP(ctx context.Context, from source, name, password string) (User, error) {
	proof := *d.checker.proof(password)
	release, err := d.LDAP.turn(ctx, from.name)
	if err != nil {
		return User{}, err
	}
	defer release()
	// Those ahead in the queue may have settled the matter.
	if d.checker.failures.exhausted(from) {
		return User{}, ErrThrottled
	}
	if known := d.vouched.find(voucherKey{name, proof}); known != nil {
		return known.user(d.Chart()), nil
	}
	v, err := d.LDAP.vouch(ctx, name, password)
	if errors.Is(err, ErrWrongCredentials) {
		d.checker.failures.add(from, proof)
		return User{}, err
	} else if err != nil {
		d.Log.Error("the LDAP server failed a sign-in", "error", err)
		return User{}, ErrUnavailable
	}
	return d.admit(ctx, voucherKey{name, proof}, v)
}

func (d *Directory) signInWithOIDC(ctx context.Context, token string) (User, error) {
	if d.OIDC == nil {
		return User{}, ErrWrongToken
	}
	key := voucherKey{proof: *d.checker.proof(token)}
	if known := d.vouched.find(key); known != nil {
		return known.user(d.Chart()), nil
	}
	verifier, err := d.OIDC.discover()
	if err != nil {
		d.Log.Error("the OIDC provider cannot be reached", "error", err)
		return User{}, ErrUnavailable
	}
	v, err := d.OIDC.vouch(ctx, verifier, token)
	if err != nil {
		d.Log.Debug("a bearer token was refused", "error", err)
		return User{}, ErrWrongToken
	}
	return d.admit(ctx, key, v)
}

// admit takes a directory's word. It also stores the roles that this gives, so that others can hand the user work.
func (d *Directory) admit(ctx context.Context, key voucherKey, v *voucher) (User, error) {
	if !org.ValidName(v.name) {
		return User{}, ErrWrongCredentials
	}
	e := d.current.Load()
	now, before := v.membership(e.chart), e.snapshot.Seen[v.name]
	if _, listed := e.snapshot.Users[v.name]; !listed && len(now.Roles) == 0 {
		now = org.Membership{}
	}
	if !slices.Equal(now.Roles, before.Roles) || now.Email != before.Email {
		err := d.rewrite(ctx, func(s *Snapshot) error {
			if s.Seen[v.name] = now; len(now.Roles) == 0 && now.Email == "" {
				delete(s.Seen, v.name)
			}
			return nil
		})
		if err != nil {
			d.Log.Warn("a directory user's roles were not stored", "user", v.name, "error", err)
		}
	}
	d.vouched.Add(key, v)
	return v.user(d.Chart()), nil
}
