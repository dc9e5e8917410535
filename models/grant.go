package models

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Role is what a caller may do with the records in its reach.
type Role string

// The roles.
const (
	RoleReadOnly Role = "read-only"
	RoleWriter   Role = "writer"
	// RoleAdmin also manages tokens, and with no limits users.
	RoleAdmin Role = "admin"
	// RoleSynchronizer is that of one cluster's xosync.
	RoleSynchronizer Role = "synchronizer"
)

var peoplesRoles = []Role{RoleReadOnly, RoleWriter, RoleAdmin}

// Grant is a role within namespaces and clusters. An empty list sets no limit.
type Grant struct {
	Role       Role     `json:"role"`
	Namespaces []string `json:"namespaces,omitempty"`
	// Clusters are ids of KubernetesServices, so that a grant never passes to a later cluster of the same name.
	Clusters []int32 `json:"clusters,omitempty"`
}

// maxGrantEntries bounds each list of a Grant.
const maxGrantEntries = 256

var (
	namespaceName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	tokenName     = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9_.@]{0,62}$`)
)

// Check returns what makes no sense in the grant.
func (g Grant) Check() error {
	switch {
	case g.Role == RoleSynchronizer && (len(g.Clusters) != 1 || len(g.Namespaces) > 0):
		return errors.New("a synchronizer has one cluster, and no list of namespaces")
	case g.Role != RoleSynchronizer && !slices.Contains(peoplesRoles, g.Role):
		return fmt.Errorf("the role must be read-only, writer or admin, not %.40q", g.Role)
	case len(g.Namespaces) > maxGrantEntries || len(g.Clusters) > maxGrantEntries:
		return fmt.Errorf("at most %d namespaces and %[1]d clusters may be listed", maxGrantEntries)
	}
	return checkNamespaces(g.Namespaces)
}

func checkNamespaces(names []string) error {
	for _, name := range names {
		if !namespaceName.MatchString(name) {
			return fmt.Errorf("%.100q cannot be the name of a namespace", name)
		}
	}
	return nil
}

// Limited reports whether there are records that the grant does not reach.
func (g Grant) Limited() bool { return len(g.Namespaces)+len(g.Clusters) > 0 }

// HasNamespaces reports whether the grant reaches all of the namespaces.
func (g Grant) HasNamespaces(names ...string) bool { return reaches(g.Namespaces, names) }

// HasCluster reports whether the grant reaches the cluster.
func (g Grant) HasCluster(id int32) bool { return reaches(g.Clusters, []int32{id}) }

// Contains reports whether the grant reaches all that the other does, whatever their roles.
func (g Grant) Contains(other Grant) bool {
	return reaches(g.Namespaces, other.Namespaces) && reaches(g.Clusters, other.Clusters)
}

// reaches compares two lists, each of which stands for everything if it is empty.
func reaches[T comparable](limit, wanted []T) bool {
	return len(limit) == 0 || len(wanted) > 0 && !slices.ContainsFunc(wanted, func(item T) bool { return !slices.Contains(limit, item) })
}

// Token describes a credential, without its secret.
type Token struct {
	// Name is shared by a token and those that it was rotated from. That of a sign-on session is PROVIDER:USER.
	Name string `json:"name"`
	Grant
	Creator string    `json:"creator,omitempty"`
	Created time.Time `json:"created,omitzero"`
	// Expires and Used are zero for never.
	Expires time.Time `json:"expires,omitzero"`
	Used    time.Time `json:"lastUsed,omitzero"`
}

// IsSession reports whether the token came from a single sign-on.
func (t Token) IsSession() bool { return strings.Contains(t.Name, ":") }

// Expired reports whether the token's time is over.
func (t Token) Expired(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }

// CheckTokenName refuses a name that an admin cannot give to a token.
func CheckTokenName(name string) error {
	if !tokenName.MatchString(name) {
		return fmt.Errorf("%.100q cannot be the name of a token: use up to 63 letters, digits and - _ . @, and start with a letter or a digit", name)
	}
	return nil
}
