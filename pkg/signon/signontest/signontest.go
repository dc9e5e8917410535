// Package signontest runs an OpenID Connect provider on loopback, for tests. Whoever asks it is signed in at once.
package signontest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/xosync/xosync/pkg/signon"
)

// ClientID is the audience of the provider's tokens.
const ClientID = "xos"

// Claims are those of a token. They have values of any JSON type.
type Claims map[string]any

// Provider is a running provider.
type Provider struct {
	URL string

	t      testing.TB
	signer jose.Signer
	// challenges has the PKCE challenge of each code that is still good.
	challenges sync.Map
}

// Start starts a provider at which everyone signs in as the user with these claims.
func Start(t testing.TB, user Claims) *Provider {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	p, mux := &Provider{t: t}, http.NewServeMux()
	p.signer, err = jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	require.NoError(t, err)
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, Claims{
			"issuer": p.URL, "jwks_uri": p.URL + "/keys", "id_token_signing_alg_values_supported": []string{"ES256"},
			"authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token", "device_authorization_endpoint": p.URL + "/device",
		})
	})
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, Claims{"keys": []jose.JSONWebKey{{Key: key.Public(), Algorithm: "ES256", Use: "sig"}}})
	})
	mux.HandleFunc("GET /authorize", func(w http.ResponseWriter, r *http.Request) {
		code := rand.Text()
		p.challenges.Store(code, r.FormValue("code_challenge"))
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
	})
	mux.HandleFunc("POST /device", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, Claims{"device_code": "device", "user_code": "ABCD", "verification_uri": p.URL + "/activate", "interval": 1, "expires_in": 600})
	})
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		challenge, _ := p.challenges.LoadAndDelete(r.FormValue("code"))
		if challenge != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) && r.FormValue("device_code") != "device" {
			http.Error(w, "invalid_grant", http.StatusBadRequest)
			return
		}
		reply(w, Claims{"access_token": "unused", "token_type": "Bearer", "id_token": p.Token(user)})
	})
	server := httptest.NewUnstartedServer(mux)
	p.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)
	return p
}

func reply(w http.ResponseWriter, body Claims) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // the client reports an answer that is cut short
}

// Token returns an identity token. Unless the claims say otherwise, it is the provider's, for ClientID, and lasts an hour.
func (p *Provider) Token(claims Claims) string {
	all := Claims{"iss": p.URL, "aud": ClientID, "sub": "someone", "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	payload, err := json.Marshal(all)
	require.NoError(p.t, err)
	signed, err := p.signer.Sign(payload)
	require.NoError(p.t, err)
	token, err := signed.CompactSerialize()
	require.NoError(p.t, err)
	return token
}

// Config trusts the provider as corp, where people sign in. Each rule is a YAML mapping on one line.
func (p *Provider) Config(rules ...string) *signon.Config {
	path := filepath.Join(p.t.TempDir(), "oidc.yaml")
	text := fmt.Sprintf("providers: [{name: corp, issuer: %q, client_id: %s, login: true, rules: [%s]}]", p.URL, ClientID, strings.Join(rules, ", "))
	require.NoError(p.t, os.WriteFile(path, []byte(text), 0o600))
	config, err := signon.Load(path)
	require.NoError(p.t, err)
	return config
}
