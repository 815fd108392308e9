package access

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"hash/maphash"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-ldap/ldap/v3"

	"castile/internal/loopback"
	"castile/people/org"
)

// LDAPConfig says how to find users in a directory. URL and Base are required.
type LDAPConfig struct {
	URL                  string // ldaps://host, or ldap://host, where StartTLS is required unless the host is this machine
	BindDN, BindPassword string // the account that searches; with none, the search is anonymous
	Base                 string
	GroupBase            string // Base by default
	UserAttribute        string // uid by default
}

// LDAP signs a user in by finding their entry and binding as it.
type LDAP struct {
	LDAPConfig
	host     string
	startTLS bool
	seed     maphash.Seed
	turns    [8]chan struct{}
}

var attributeName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)

// NewLDAP checks the settings. It does not connect, so a server starts while its directory is down.
func NewLDAP(c LDAPConfig) (*LDAP, error) {
	c.GroupBase, c.UserAttribute = cmp.Or(c.GroupBase, c.Base), cmp.Or(c.UserAttribute, "uid")
	u, err := url.Parse(c.URL)
	if err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "ldap" && u.Scheme != "ldaps" {
		return nil, errors.New("write the LDAP server as ldaps://host or ldap://host")
	}
	for _, base := range []string{c.Base, c.GroupBase} {
		if _, err := ldap.ParseDN(base); err != nil || base == "" {
			return nil, fmt.Errorf("%q is no base to search LDAP under; give --ldap-base one such as dc=example,dc=com", base)
		}
	}
	if c.BindDN != "" && c.BindPassword == "" {
		return nil, errors.New("the LDAP search account needs a password; set CASTILE_LDAP_PASSWORD")
	}
	if !attributeName.MatchString(c.UserAttribute) {
		return nil, fmt.Errorf("%q is not an LDAP attribute; name one such as uid or sAMAccountName", c.UserAttribute)
	}
	l := &LDAP{LDAPConfig: c, host: u.Hostname(), startTLS: u.Scheme == "ldap" && !loopback.Is(u.Hostname()), seed: maphash.MakeSeed()}
	for i := range l.turns {
		l.turns[i] = make(chan struct{}, 1)
	}
	return l, nil
}

// turn bounds the connections to the directory, and lets only one at a time try a name, so that guesses can be counted.
func (l *LDAP) turn(ctx context.Context, name string) (release func(), err error) {
	turn := l.turns[maphash.String(l.seed, name)%uint64(len(l.turns))]
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(directoryTimeout):
		return nil, ErrUnavailable
	}
}

// vouch must not be given an empty password, with which a bind is anonymous and succeeds.
func (l *LDAP) vouch(ctx context.Context, name, password string) (*voucher, error) {
	ctx, cancel := context.WithTimeout(ctx, directoryTimeout)
	defer cancel()
	conn, err := l.connect(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := search(conn, l.Base, "("+l.UserAttribute+"="+ldap.EscapeFilter(name)+")", l.UserAttribute, "mail", "memberOf")
	if err != nil {
		return nil, err
	}
	if len(entries) != 1 {
		return nil, ErrWrongCredentials
	}
	entry := entries[0]
	// The entry's own spelling is the name, so that no other spelling makes a second person of it.
	name = entry.GetEqualFoldAttributeValue(l.UserAttribute)
	groups, err := search(conn, l.GroupBase, fmt.Sprintf("(|(member=%s)(uniqueMember=%[1]s)(memberUid=%s))", ldap.EscapeFilter(entry.DN), ldap.EscapeFilter(name)), "1.1")
	if err != nil {
		return nil, err
	}
	if err := conn.Bind(entry.DN, password); ldap.IsErrorAnyOf(err, ldap.LDAPResultInvalidCredentials, ldap.LDAPResultInappropriateAuthentication) {
		return nil, ErrWrongCredentials
	} else if err != nil {
		return nil, err
	}
	v := &voucher{name: org.LDAP + strings.ToLower(name), email: entry.GetEqualFoldAttributeValue("mail"),
		groups: entry.GetEqualFoldAttributeValues("memberOf"), until: time.Now().Add(VouchedFor)}
	for _, group := range groups {
		v.groups = append(v.groups, group.DN)
	}
	return v, nil
}

// connect returns a connection that is ready to search, and is closed when ctx ends.
func (l *LDAP) connect(ctx context.Context) (*ldap.Conn, error) {
	dialer := &net.Dialer{Timeout: directoryTimeout}
	conn, err := ldap.DialURL(l.URL, ldap.DialWithDialer(dialer))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	conn.SetTimeout(directoryTimeout)
	if l.startTLS {
		err = conn.StartTLS(&tls.Config{ServerName: l.host})
	}
	if err == nil && l.BindDN != "" {
		if err = conn.Bind(l.BindDN, l.BindPassword); err != nil {
			err = fmt.Errorf("binding as the search account: %w", err)
		}
	}
	return conn, err
}

func search(conn *ldap.Conn, base, filter string, attributes ...string) ([]*ldap.Entry, error) {
	result, err := conn.Search(&ldap.SearchRequest{BaseDN: base, Scope: ldap.ScopeWholeSubtree, Filter: filter, Attributes: attributes})
	if err != nil {
		return nil, fmt.Errorf("searching %s: %w", base, err)
	}
	return result.Entries, nil
}
