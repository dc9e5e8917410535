package coreclient

import (
	"context"
	"encoding/base64"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc/status"

	"github.com/xosync/xosync/pkg/internal/reread"
	"github.com/xosync/xosync/proto/xospb"
)

// login holds the credentials of every call: Basic, or a session where the real core cannot parse that.
type login struct {
	username string
	// password follows its file, if it has one.
	password func() string
	session  atomic.Pointer[string]
}

func newLogin(config Config) (*login, error) {
	password, err := reread.New(func() (string, error) { return ReadPassword(config.Password) })
	return &login{username: config.Username, password: password}, err
}

func (l *login) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if session := l.session.Load(); session != nil {
		return map[string]string{"x-xossession": *session}, nil
	}
	return map[string]string{"authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte(l.username+":"+l.password()))}, nil
}

// RequireTransportSecurity is false because Config.transport has already made that decision.
func (*login) RequireTransportSecurity() bool { return false }

// authenticated makes a call, and again with a new session if the core wants one. Repeating is safe, because the core
// checks credentials before it does anything.
func (c *Client) authenticated(ctx context.Context, method string, invoke func() error) error {
	session := c.login.session.Load()
	err := invoke()
	if err == nil || method == xospb.Utility_Login_FullMethodName {
		return err
	}
	password := c.login.password()
	if session == nil && !strings.Contains(password, ":") {
		return err
	}
	s := status.Convert(err)
	expired := session != nil && refusesCredentials(s)
	if !expired && !strings.HasSuffix(s.Message(), "too many values to unpack") {
		return err
	}
	reply, err := xospb.NewUtilityClient(c.conn).Login(ctx, &xospb.LoginRequest{Username: c.config.Username, Password: password})
	if err != nil {
		return err
	}
	c.login.session.Store(&reply.Sessionid)
	return invoke()
}
