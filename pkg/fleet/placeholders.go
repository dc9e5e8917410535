package fleet

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/xosync/xosync/models"
)

const (
	opening = "${cluster."
	// escaped stands for the opening itself.
	escaped = "$" + opening
)

var (
	// anyPlaceholder takes a millisecond to compile, which most programs need not spend.
	anyPlaceholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{cluster\.[^}$\n]{0,400}\}?`) })
	placeholder    = regexp.MustCompile(`^\$\{cluster\.(?:name|labels\.([-\w./]+)(:-[-\w.]*)?)\}$`)
	// inert text means the same wherever it lands in YAML or JSON. A label's value always is.
	inert = regexp.MustCompile(`^[-\w.]+$`)
)

// Placeholders are those of one definition: ${cluster.name}, ${cluster.labels.KEY} and ${cluster.labels.KEY:-DEFAULT}.
type Placeholders []string

// PlaceholdersOf lists a definition's placeholders, and refuses one that is misspelt.
func PlaceholdersOf(definition string) (found Placeholders, err error) {
	for _, at := range anyPlaceholder().FindAllStringIndex(definition, -1) {
		switch text := definition[at[0]:at[1]]; {
		case strings.HasSuffix(definition[:at[0]], "$"):
			found = append(found, escaped)
		case placeholder.MatchString(text):
			found = append(found, text)
		default:
			return nil, fmt.Errorf("line %d of the definition has a placeholder that is neither ${cluster.name} nor ${cluster.labels.KEY}; write $${cluster. for that text itself",
				strings.Count(definition[:at[0]], "\n")+1)
		}
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

// For returns each placeholder followed by its value in a cluster, as strings.NewReplacer takes them.
func (p Placeholders) For(cluster string, labels map[string]string) (pairs []string, err error) {
	for _, text := range p {
		value := opening
		if parts := placeholder.FindStringSubmatch(text); parts != nil && parts[1] == "" {
			if value = cluster; !inert.MatchString(cluster) {
				return nil, fmt.Errorf("%s needs a name of letters, digits, '-', '_' and '.'", text)
			}
		} else if parts != nil {
			var set bool
			if value, set = labels[parts[1]]; !set && parts[2] == "" {
				return nil, fmt.Errorf("it has no label %s, which the definition needs", parts[1])
			} else if !set {
				value = strings.TrimPrefix(parts[2], ":-")
			}
		}
		pairs = append(pairs, text, value)
	}
	return pairs, nil
}

// AsWords returns a replacer that puts a word in place of each placeholder, so that a definition parses as it will in a
// cluster, and one that puts the placeholders back. No definition can foresee the words.
func (p Placeholders) AsWords() (hide, show *strings.Replacer) {
	var forth, back []string
	for _, text := range p {
		word := "x" + strings.ToLower(rand.Text()[:10])
		forth, back = append(forth, text, word), append(back, word, text)
	}
	return strings.NewReplacer(forth...), strings.NewReplacer(back...)
}

// DefinitionFor returns what the content means in one cluster.
func (c Content) DefinitionFor(record models.Record) (string, error) {
	cluster, labels, definition := models.Name(record), models.ClusterLabels(record), c.Definition
	if i := slices.IndexFunc(c.Overrides, func(o Override) bool { return o.IsFor(record.GetId(), labels) }); i >= 0 {
		definition = c.Overrides[i].Definition
	}
	if definition == "" {
		return "", ErrNotRendered
	}
	found, err := PlaceholdersOf(definition)
	if err != nil || len(found) == 0 {
		return definition, err
	}
	pairs, err := found.For(cluster, labels)
	return strings.NewReplacer(pairs...).Replace(definition), err
}
