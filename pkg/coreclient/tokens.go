package coreclient

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

// On the real core, and on an xoscore from before tokens, every call of this file fails with Unimplemented.
const hasNoTokens = "has no tokens and no single sign-on"

func tokenOf(t *xospb.Token) models.Token {
	at := func(seconds float64) (t time.Time) {
		if seconds != 0 {
			t = models.Time(seconds).UTC()
		}
		return t
	}
	return models.Token{
		Name: t.GetName(), Creator: t.GetCreator(), Created: at(t.GetCreated()), Expires: at(t.GetExpires()), Used: at(t.GetUsed()),
		Grant: models.Grant{Role: models.Role(t.GetGrant().GetRole()), Namespaces: t.GetGrant().GetNamespaces(), Clusters: t.GetGrant().GetClusters()},
	}
}

// NewToken is a token with its secret, which the core cannot show again.
type NewToken struct {
	models.Token
	Secret string
}

func newToken(reply *xospb.NewToken, err error) (NewToken, error) {
	return NewToken{tokenOf(reply.GetToken()), reply.GetSecret()}, needsXoscore(err, hasNoTokens)
}

// WhoAmI describes this client's login as a token would be.
func (c *Client) WhoAmI(ctx context.Context) (models.Token, error) {
	reply, err := xospb.NewAccessClient(c.conn).WhoAmI(ctx, &emptypb.Empty{})
	return tokenOf(reply), needsXoscore(err, hasNoTokens)
}

// CreateToken makes a token, which never expires if lifetime is 0.
func (c *Client) CreateToken(ctx context.Context, name string, grant models.Grant, lifetime time.Duration) (NewToken, error) {
	return newToken(xospb.NewAccessClient(c.conn).CreateToken(ctx, &xospb.TokenRequest{
		Name: name, Lifetime: lifetime.Seconds(), Grant: &xospb.Grant{Role: string(grant.Role), Namespaces: grant.Namespaces, Clusters: grant.Clusters},
	}))
}

// RotateToken makes a token with the name and the grant of one that exists, which goes on working for the grace.
// With a lifetime of 0 the new one lasts as long as the old one was to.
func (c *Client) RotateToken(ctx context.Context, name string, lifetime, grace time.Duration) (NewToken, error) {
	return newToken(xospb.NewAccessClient(c.conn).RotateToken(ctx, &xospb.TokenRequest{Name: name, Lifetime: lifetime.Seconds(), Grace: grace.Seconds()}))
}

// RevokeToken ends every token of a name.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	_, err := xospb.NewAccessClient(c.conn).RevokeToken(ctx, &xospb.TokenRequest{Name: name})
	return needsXoscore(err, hasNoTokens)
}

// Tokens returns those that the caller may manage, by name and age.
func (c *Client) Tokens(ctx context.Context) (tokens []models.Token, err error) {
	reply, err := xospb.NewAccessClient(c.conn).ListTokens(ctx, &emptypb.Empty{})
	for _, t := range reply.GetTokens() {
		tokens = append(tokens, tokenOf(t))
	}
	return tokens, needsXoscore(err, hasNoTokens)
}

// SignOn says where people sign in. It needs no login.
func (c *Client) SignOn(ctx context.Context) (*xospb.SignOn, error) {
	reply, err := xospb.NewAccessClient(c.conn).GetSignOn(ctx, &emptypb.Empty{})
	return reply, needsXoscore(err, hasNoTokens)
}

// SignIn gives a client whose Token is a provider's identity token a session.
func (c *Client) SignIn(ctx context.Context) (NewToken, error) {
	return newToken(xospb.NewAccessClient(c.conn).SignIn(ctx, &emptypb.Empty{}))
}

// SignOut ends the session that is this client's Token.
func (c *Client) SignOut(ctx context.Context) error {
	_, err := xospb.NewAccessClient(c.conn).SignOut(ctx, &emptypb.Empty{})
	return needsXoscore(err, hasNoTokens)
}
