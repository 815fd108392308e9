package access

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
)

func withOIDC(t *testing.T, config OIDCConfig) (*Directory, *mockoidc.MockOIDC) {
	t.Helper()
	provider, err := mockoidc.Run()
	must(t, err)
	t.Cleanup(func() { _ = provider.Shutdown() })
	d, _ := open(t, newStore(t), "secret")
	apply(t, d, company)
	config.Issuer, config.Audience = provider.Issuer(), provider.ClientID
	d.OIDC, err = NewOIDC(config)
	must(t, err)
	return d, provider
}

// idToken goes through the authorisation code flow.
func idToken(t *testing.T, provider *mockoidc.MockOIDC, user *mockoidc.MockUser) string {
	t.Helper()
	provider.QueueUser(user)
	provider.QueueCode("code")
	form := url.Values{"client_id": {provider.ClientID}, "client_secret": {provider.ClientSecret}, "scope": {"openid email groups"},
		"response_type": {"code"}, "redirect_uri": {provider.Addr()}, "state": {"s"}, "grant_type": {"authorization_code"}, "code": {"code"}}
	redirected, err := http.Get(provider.AuthorizationEndpoint() + "?" + form.Encode())
	must(t, err)
	must(t, redirected.Body.Close())
	response, err := http.PostForm(provider.TokenEndpoint(), form)
	must(t, err)
	defer response.Body.Close()
	var tokens struct {
		ID string `json:"id_token"`
	}
	must(t, json.NewDecoder(response.Body).Decode(&tokens))
	return tokens.ID
}

func TestOIDCClaimsBecomeAUserAndRoles(t *testing.T) {
	d, provider := withOIDC(t, OIDCConfig{})
	token := idToken(t, provider, &mockoidc.MockUser{Subject: "admin", Email: "o@example.com", Groups: []string{"Assessors", "seller"}})
	expect(t, expectSignIn(t, d, "", token, nil),
		User{Name: "oidc:admin", Rights: []Right{Work}, Roles: []string{"assessor"}, Domains: []string{"claims"}, Email: "o@example.com"})
	expectSignIn(t, d, Admin, token, ErrWrongCredentials)
}

func TestOnlyTheIssuersTokensForThisAudienceAreTaken(t *testing.T) {
	d, provider := withOIDC(t, OIDCConfig{UserClaim: "email", GroupsClaim: "realm.roles"})
	good := jwt.MapClaims{"iss": provider.Issuer(), "aud": provider.ClientID, "exp": time.Now().Add(time.Hour).Unix(),
		"email": "o@example.com", "realm": map[string]any{"roles": "assessors"}}
	sign := func(keys *mockoidc.Keypair, changes jwt.MapClaims) string {
		claims := maps.Clone(good)
		maps.Copy(claims, changes)
		token, err := keys.SignJWT(claims)
		must(t, err)
		return token
	}
	expect(t, expectSignIn(t, d, "", sign(provider.Keypair, nil), nil).Roles, []string{"assessor"})
	for _, changes := range []jwt.MapClaims{{"iss": "https://example.com"}, {"aud": "another"}, {"exp": time.Now().Unix() - 1},
		{"exp": nil}, {"email": ""}, {"email_verified": false}} {
		expectSignIn(t, d, "", sign(provider.Keypair, changes), ErrWrongToken)
	}
	otherKeys, err := mockoidc.RandomKeypair(2048)
	must(t, err)
	expectSignIn(t, d, "", sign(otherKeys, nil), ErrWrongToken)
	unsigned, err := jwt.NewWithClaims(jwt.SigningMethodNone, good).SignedString(jwt.UnsafeAllowNoneSignatureType)
	must(t, err)
	expectSignIn(t, d, "", unsigned, ErrWrongToken)
}

func TestAProviderThatIsDownIsNotAWrongToken(t *testing.T) {
	d, provider := withOIDC(t, OIDCConfig{})
	token := idToken(t, provider, mockoidc.DefaultUser())
	must(t, provider.Shutdown())
	expectSignIn(t, d, "", token, ErrUnavailable)
}
