package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"castile/internal/loopback"
	"castile/people/org"
)

// OIDCConfig says whose bearer tokens are taken. Issuer and Audience are required.
type OIDCConfig struct {
	Issuer, Audience string
	// A claim inside another is written with dots, as in realm_access.roles.
	UserClaim   string // sub by default
	GroupsClaim string // groups by default
}

// OIDC signs a user in by a JWT that a provider has signed.
type OIDC struct {
	OIDCConfig

	mu       sync.Mutex
	verifier *oidc.IDTokenVerifier
	failure  error
	failedAt time.Time
}

// NewOIDC checks the settings. It does not connect, so a server starts while its provider is down.
func NewOIDC(c OIDCConfig) (*OIDC, error) {
	c.UserClaim, c.GroupsClaim = cmp.Or(c.UserClaim, "sub"), cmp.Or(c.GroupsClaim, "groups")
	if u, err := url.Parse(c.Issuer); err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !loopback.Is(u.Hostname())) {
		return nil, errors.New("write the OIDC issuer as the https:// URL that its tokens have in iss")
	}
	if c.Audience == "" {
		return nil, errors.New("without an audience, a token for any other application would do; give --oidc-audience")
	}
	return &OIDC{OIDCConfig: c}, nil
}

// rediscoverAfter keeps requests from queueing behind a provider that is down.
const rediscoverAfter = 2 * time.Second

func (o *OIDC) discover() (*oidc.IDTokenVerifier, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.verifier != nil || time.Since(o.failedAt) < rediscoverAfter {
		return o.verifier, o.failure
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(context.Background(), &http.Client{Timeout: directoryTimeout}), o.Issuer)
	if o.failure, o.failedAt = err, time.Now(); err == nil {
		o.verifier = provider.Verifier(&oidc.Config{ClientID: o.Audience})
	}
	return o.verifier, err
}

func (o *OIDC) vouch(ctx context.Context, verifier *oidc.IDTokenVerifier, raw string) (*voucher, error) {
	token, err := verifier.Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return nil, err
	}
	name, _ := claim(claims, o.UserClaim).(string)
	if name == "" || o.UserClaim == "email" && claims["email_verified"] == false {
		return nil, fmt.Errorf("it has no claim %q that can name a user", o.UserClaim)
	}
	v := &voucher{name: org.OIDC + name, until: time.Now().Add(min(VouchedFor, time.Until(token.Expiry)))}
	v.email, _ = claims["email"].(string)
	groups, isList := claim(claims, o.GroupsClaim).([]any)
	if !isList {
		groups = []any{claim(claims, o.GroupsClaim)}
	}
	for _, group := range groups {
		if text, ok := group.(string); ok {
			v.groups = append(v.groups, text)
		}
	}
	return v, nil
}

// claim prefers a name as it is, since one that is a URL has dots of its own.
func claim(claims map[string]any, path string) any {
	outer, rest, nested := strings.Cut(path, ".")
	if found, ok := claims[path]; ok || !nested {
		return found
	}
	inner, _ := claims[outer].(map[string]any)
	return claim(inner, rest)
}
