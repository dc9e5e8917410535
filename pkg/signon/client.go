package signon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"
)

// Client is a public client of one provider: it has no secret, and proves itself by PKCE.
type Client struct {
	Issuer, ID string
	// Scopes are asked for beside openid.
	Scopes []string

	http        *http.Client
	discovering singleflight.Group
	remote      atomic.Pointer[oidc.Provider]
}

// NewClient returns a client that has not asked the provider yet. Without caFile it trusts the system's authorities.
func NewClient(issuer, id string, scopes []string, caFile string) (*Client, error) {
	client, err := httpClient(issuer, caFile)
	return &Client{Issuer: issuer, ID: id, Scopes: scopes, http: client}, err
}

func (c *Client) discover(ctx context.Context) (*oidc.Provider, error) {
	if c.remote.Load() == nil {
		if _, err, _ := c.discovering.Do("", func() (any, error) {
			remote, err := oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), c.http), c.Issuer)
			if err == nil {
				c.remote.Store(remote)
			}
			return nil, err
		}); err != nil {
			return nil, fmt.Errorf("%w: %.300s", ErrUnreachable, err.Error())
		}
	}
	return c.remote.Load(), nil
}

func (c *Client) config(ctx context.Context, redirect string) (*oauth2.Config, error) {
	remote, err := c.discover(ctx)
	if err != nil {
		return nil, err
	}
	endpoint := remote.Endpoint()
	endpoint.AuthStyle = oauth2.AuthStyleInParams
	return &oauth2.Config{ClientID: c.ID, Endpoint: endpoint, RedirectURL: redirect, Scopes: slices.Concat([]string{oidc.ScopeOpenID}, c.Scopes)}, nil
}

// Attempt is one sign-on in a browser. Whoever starts it keeps it until the browser returns.
type Attempt struct{ Redirect, State, Verifier string }

// Begin returns a new attempt, and the address at which the browser starts it.
func (c *Client) Begin(ctx context.Context, redirect string) (Attempt, string, error) {
	config, err := c.config(ctx, redirect)
	if err != nil {
		return Attempt{}, "", err
	}
	attempt := Attempt{redirect, rand.Text(), oauth2.GenerateVerifier()}
	return attempt, config.AuthCodeURL(attempt.State, oauth2.S256ChallengeOption(attempt.Verifier)), nil
}

var errOtherAttempt = errors.New("the answer belongs to another sign-on; start again")

// Finish takes the request with which the browser has returned, and gives the identity token.
func (c *Client) Finish(ctx context.Context, attempt Attempt, returned *http.Request) (string, error) {
	switch query := returned.URL.Query(); {
	case attempt.State == "" || query.Get("state") != attempt.State:
		return "", errOtherAttempt
	case query.Has("error"):
		return "", fmt.Errorf("the provider has refused the sign-on: %.100q", query.Get("error"))
	}
	config, err := c.config(ctx, attempt.Redirect)
	if err != nil {
		return "", err
	}
	return identityToken(config.Exchange(oidc.ClientContext(ctx, c.http), returned.URL.Query().Get("code"), oauth2.VerifierOption(attempt.Verifier)))
}

func identityToken(token *oauth2.Token, err error) (string, error) {
	if err != nil {
		return "", fmt.Errorf("the provider has refused the sign-on: %w", err)
	}
	raw, given := token.Extra("id_token").(string)
	if !given {
		return "", errors.New("the provider's answer has no identity token")
	}
	return raw, nil
}

// InBrowser takes the user of this machine through a sign-on, and returns the identity token. It calls show with the
// address to open, and waits for the browser on a loopback port, which is any free one for 0.
func (c *Client) InBrowser(ctx context.Context, port uint16, show func(address string)) (string, error) {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return "", err
	}
	defer listener.Close()
	attempt, address, err := c.Begin(ctx, "http://"+listener.Addr().String()+"/callback")
	if err != nil {
		return "", err
	}
	type outcome struct {
		token string
		err   error
	}
	done := make(chan outcome, 1)
	server := &http.Server{ReadHeaderTimeout: providerTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, err := c.Finish(ctx, attempt, r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			fmt.Fprintln(w, "You can close this tab, and go back to the terminal.")
		}
		if !errors.Is(err, errOtherAttempt) && len(done) == 0 {
			done <- outcome{token, err}
		}
	})}
	go server.Serve(listener) //nolint:errcheck // it ends with the listener
	defer func() {
		// The browser gets its page, but an idle connection of its own holds nothing up for long.
		ctx, cancel := context.WithTimeout(ctx, providerTimeout/10)
		defer cancel()
		_ = server.Shutdown(ctx)
	}()
	show(address)
	select {
	case result := <-done:
		return result.token, result.err
	case <-ctx.Done():
		return "", fmt.Errorf("the sign-on was not finished: %w", ctx.Err())
	}
}

// OnDevice is InBrowser for a machine that has none: the user gives a code at an address, anywhere.
func (c *Client) OnDevice(ctx context.Context, show func(address, code string)) (string, error) {
	config, err := c.config(ctx, "")
	if err != nil {
		return "", err
	} else if config.Endpoint.DeviceAuthURL == "" {
		return "", errors.New("the provider offers no sign-on by a device code")
	}
	ctx = oidc.ClientContext(ctx, c.http)
	device, err := config.DeviceAuth(ctx)
	if err != nil {
		return identityToken(nil, err)
	}
	show(device.VerificationURI, device.UserCode)
	return identityToken(config.DeviceAccessToken(ctx, device))
}
