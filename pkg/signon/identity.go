package signon

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/xosync/xosync/models"
)

// ErrUnreachable says that a token could not be judged. Any other error of Verify is a refusal.
var ErrUnreachable = errors.New("the sign-on provider does not answer")

type provider struct {
	settings
	client *Client
}

// Identity is whom a token stands for, and what the rules give them.
type Identity struct {
	// User is PROVIDER:NAME, which no account's name can be.
	User string
	Role models.Role
	// Namespaces and Clusters are names. An empty list sets no limit.
	Namespaces, Clusters []string
	Issued, Expires      time.Time
	// Login says that people sign in at the provider.
	Login bool
}

// claims are those of a token, undecoded.
type claims map[string]json.RawMessage

// values returns a claim as texts: each item of a list, and a number or a flag as it is written.
func (c claims) values(name string) (values []string) {
	var items []json.RawMessage
	if raw := c[name]; raw != nil && json.Unmarshal(raw, &items) != nil {
		items = []json.RawMessage{raw}
	}
	for _, item := range items {
		text := string(item)
		_ = json.Unmarshal(item, &text) // what is no string stays as it is
		values = append(values, text)
	}
	return values
}

// Login returns the client of the provider where people sign in. It is nil if there is none, or if c is nil.
func (c *Config) Login() *Client {
	if p := c.find(func(p *provider) bool { return p.Login }); p != nil {
		return p.client
	}
	return nil
}

func (c *Config) find(match func(*provider) bool) *provider {
	if c == nil {
		return nil
	}
	if i := slices.IndexFunc(c.providers, match); i >= 0 {
		return c.providers[i]
	}
	return nil
}

// Verify checks an identity token. A nil Config trusts none.
func (c *Config) Verify(ctx context.Context, raw string) (Identity, error) {
	p := c.find(func(p *provider) bool { return p.Issuer == claimedIssuer(raw) })
	if p == nil {
		return Identity{}, errors.New("it is neither this core's nor that of a provider which the core trusts")
	}
	remote, err := p.client.discover(ctx)
	if err != nil {
		return Identity{}, err
	}
	token, err := remote.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	var all claims
	if err == nil {
		err = token.Claims(&all)
	}
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return Identity{}, errors.New("it has expired")
	} else if err != nil {
		return Identity{}, fmt.Errorf("it could not be verified as one that %s has signed for the audience %s", p.Name, p.ClientID)
	}
	identity, err := p.identify(all)
	identity.Issued, identity.Expires = token.IssuedAt, token.Expiry
	return identity, err
}

// claimedIssuer only chooses the provider that verifies the token.
func claimedIssuer(raw string) string {
	var claimed struct {
		Issuer string `json:"iss"`
	}
	if parts := strings.SplitN(raw, ".", 3); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claimed) // what cannot be read names no issuer
	}
	return claimed.Issuer
}

// identify applies the rules. The first that matches counts, and later ones with its role add their namespaces if they
// have its clusters. So nobody gets a role in a place for which no single rule gives it.
func (p *provider) identify(all claims) (identity Identity, err error) {
	if slices.Contains(all.values("email_verified"), "false") {
		delete(all, "email")
	}
	names := all.values(p.UserClaim)
	if len(names) != 1 || names[0] == "" {
		return identity, fmt.Errorf("it has no verified claim %s", p.UserClaim)
	}
	identity.User, identity.Login = p.Name+":"+names[0], p.Login
	for _, r := range p.Rules {
		switch {
		case !r.matches(all, p.GroupsClaim):
		case identity.Role == "":
			identity.Role, identity.Namespaces, identity.Clusters = r.Role, slices.Clone(r.namespaces), r.clusters
		case r.Role != identity.Role || !slices.Equal(r.clusters, identity.Clusters):
		case len(r.namespaces) == 0 || len(identity.Namespaces) == 0:
			identity.Namespaces = nil
		default:
			for _, name := range r.namespaces {
				if !slices.Contains(identity.Namespaces, name) {
					identity.Namespaces = append(identity.Namespaces, name)
				}
			}
		}
	}
	if identity.Role == "" {
		return identity, fmt.Errorf("no rule gives %.200s a role", identity.User)
	}
	return identity, nil
}

func (r rule) matches(all claims, groupsClaim string) bool {
	for name, wanted := range r.Claims {
		if !slices.Contains(all.values(name), wanted) {
			return false
		}
	}
	return r.Group == "" || slices.Contains(all.values(groupsClaim), r.Group)
}
