package manifest

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/xosync/xosync/pkg/yamlfile"
)

const (
	mask       = `"***"`
	unreadable = "# (hidden: the definition cannot be read, so its secrets cannot be told from the rest)\n"
)

var (
	comment   = regexp.MustCompile(`#.*`)
	secretKey = regexp.MustCompile(`^([-._a-zA-Z0-9]+|<<)$`)

	// publicFields are those of a Secret that are shown. Any other is hidden, because it may be data misspelt.
	publicFields = []string{"apiVersion", "kind", "metadata", "type", "immutable"}
)

// MaskSecrets returns the definition for display, with the values of Secrets and the tokens of TokenReviews hidden:
// also where an anchor defines them, in the comments beside them, in last-applied annotations, and where they are
// commented out. The objects need not be valid, but of a definition that is not YAML or JSON it shows nothing.
func MaskSecrets(definition string) string {
	definition, _ = maskComments(definition)
	s, m := findSecrets(definition)
	if s == nil {
		return unreadable
	}
	if len(m.near) == 0 {
		return definition
	}
	var edits []edit
	for i, n := range s.tokens {
		at := s.spans[n]
		if m.hidden[n] && mistaken(n) {
			return unreadable
		}
		if m.hidden[n] && at.end > at.start {
			edits = append(edits, edit{at, mask})
		}
		gap := span{at.end, len(s.text)}
		if i+1 < len(s.tokens) {
			gap.end = max(gap.start, s.spans[s.tokens[i+1]].start)
		}
		if between := s.text[gap.start:gap.end]; m.near[n] && strings.Contains(between, "#") {
			edits = append(edits, edit{gap, comment.ReplaceAllString(between, "# ***")})
		}
	}
	return s.apply(edits)
}

// HoldsSecrets reports whether a definition has values for MaskSecrets to hide, or had them before it did.
func HoldsSecrets(definition string) bool {
	s, m := findSecrets(definition)
	_, commented := maskComments(definition)
	return s == nil || len(m.hidden) > 0 || commented || definition == unreadable
}

// findSecrets returns no source for a definition that cannot be read.
func findSecrets(definition string) (*source, masker) {
	m := masker{hidden: map[*yaml.Node]bool{}, near: map[*yaml.Node]bool{}}
	s, err := readSource(definition)
	if err != nil {
		return nil, m
	}
	for _, root := range s.roots {
		if !yamlfile.IsMap(root) && !yamlfile.IsList(root) {
			return nil, m
		}
		m.search(root, true, "")
	}
	return s, m
}

// mistaken reports whether YAML has taken the start of an unquoted value, such as !x7 or &x7, for a tag or an anchor.
func mistaken(n *yaml.Node) bool {
	_, err := yamlfile.Scalar(n)
	return n.Style&yaml.TaggedStyle != 0 && err != nil || n.Anchor != "" && n.Value == "" && yamlfile.IsNull(n)
}

type masker struct {
	hidden map[*yaml.Node]bool // scalars to replace
	near   map[*yaml.Node]bool // tokens after which a comment may hold a secret
}

// search looks for secret objects at any depth, since other objects may embed them. Where an object is not
// expected, a map with a kind but no metadata or data is only a reference to one.
func (m *masker) search(n *yaml.Node, expected bool, impliedKind string) {
	for _, item := range yamlfile.Items(n) {
		m.search(item, expected, impliedKind)
	}
	if !yamlfile.IsMap(n) {
		return
	}
	entries := written(n)
	has := func(key string) bool { return yamlfile.Lookup(n, key) != nil }
	isKind := func(kind string) bool {
		return strings.EqualFold(impliedKind, kind) || slices.ContainsFunc(entries, func(e yamlfile.Entry) bool {
			return strings.EqualFold(e.Key, "kind") && strings.EqualFold(strings.TrimSpace(yamlfile.Text(e.Value)), kind)
		})
	}
	secret := isKind("Secret") && (expected || has("metadata") || has("data"))
	review := isKind("TokenReview")
	for _, e := range entries {
		switch {
		case e.Key == "stringData", secret && !slices.Contains(publicFields, e.Key),
			expected && e.Key == "data" && !has("kind"):
			m.hideEntry(e)
		case (secret || review) && e.Key == "metadata":
			m.hideCopies(e.Value)
		case review && e.Key == "spec":
			for _, field := range written(e.Value) {
				if field.Key != "audiences" {
					m.hideEntry(field)
				}
			}
		case e.Key == "items":
			m.search(e.Value, expected, strings.TrimSuffix(yamlfile.Text(yamlfile.Lookup(n, "kind")), "List"))
		default:
			m.search(e.Value, false, "")
		}
	}
}

// written returns every entry of a map and of the maps it merges, even those that another overrides.
func written(n *yaml.Node) []yamlfile.Entry {
	if !yamlfile.IsMap(n) {
		return nil
	}
	var entries []yamlfile.Entry
	for pair := range slices.Chunk(yamlfile.Resolve(n).Content, 2) {
		if pair[0].Tag != "!!merge" || pair[0].Value != "<<" {
			entries = append(entries, yamlfile.Entry{Key: yamlfile.Text(pair[0]), KeyNode: pair[0], Value: pair[1]})
			continue
		}
		for _, merged := range append(yamlfile.Items(pair[1]), pair[1]) {
			entries = append(entries, written(merged)...)
		}
	}
	return entries
}

// hideCopies hides the annotations in which kubectl and other tools keep the whole object, and misplaced data.
func (m *masker) hideCopies(metadata *yaml.Node) {
	for _, field := range written(metadata) {
		if field.Key == "data" || field.Key == "stringData" {
			m.hideEntry(field)
		}
		for _, e := range written(field.Value) {
			if e.Key == lastApplied || strings.Contains(yamlfile.Text(e.Value), `"apiVersion"`) {
				m.hideEntry(e)
			}
		}
	}
}

func (m *masker) hideEntry(e yamlfile.Entry) {
	m.near[e.KeyNode] = true
	m.hide(e.Value)
}

func (m *masker) hide(n *yaml.Node) {
	m.near[n] = true
	switch n.Kind {
	case yaml.AliasNode:
		m.hide(n.Alias)
	case yaml.ScalarNode:
		m.hidden[n] = true
	default:
		for i, inner := range n.Content {
			// A key that no Secret can have, such as password:hunter2, is a value gone astray.
			if n.Kind == yaml.MappingNode && i%2 == 0 && secretKey.MatchString(inner.Value) {
				m.near[inner] = true
			} else {
				m.hide(inner)
			}
		}
	}
}
