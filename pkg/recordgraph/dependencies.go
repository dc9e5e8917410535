package recordgraph

import (
	"slices"
	"strings"

	"github.com/xosync/xosync/models"
)

// Dependency is an entry of the option depends_on, with the records that it stands for.
type Dependency struct {
	Model   *models.Model
	Name    string
	Records []models.Record
}

// Dependencies resolves a record's depends_on. Of namesakes, those in its own cluster count if there are any, and
// otherwise all. Options that cannot be read name nothing; the record's status reports them.
func Dependencies(from Reader, r models.Record) (list []Dependency) {
	options, _ := models.OptionsOf(r, models.Options{})
	for _, entry := range options.DependsOn {
		m, name, _ := models.ParseDependency(entry) // OptionsOf has checked it
		if slices.ContainsFunc(list, func(d Dependency) bool { return d.Model == m && d.Name == name }) {
			continue
		}
		found, home := countingFor(r, from.Find(m, Match{Name: name})), ClusterID(from, r)
		if near := slices.DeleteFunc(slices.Clone(found), func(other models.Record) bool { return ClusterID(from, other) != home }); len(near) > 0 {
			found = near
		}
		list = append(list, Dependency{m, name, ofItsTeam(options.Namespaced, found)})
	}
	return list
}

// ofItsTeam chooses among namesakes for a record with that confinement, so that no team can hold up another's record
// by a name. Those that are confined alike count if there are any, and another team's never count for a team.
func ofItsTeam(confined []string, namesakes []models.Record) []models.Record {
	var alike, rest []models.Record
	for _, other := range namesakes {
		options, _ := models.OptionsOf(other, models.Options{})
		switch theirs := options.Namespaced; {
		case len(confined)+len(theirs) == 0 || slices.ContainsFunc(theirs, func(name string) bool { return slices.Contains(confined, name) }):
			alike = append(alike, other)
		case len(confined) == 0 || len(theirs) == 0:
			rest = append(rest, other)
		}
	}
	if len(alike) > 0 {
		return alike
	}
	return rest
}

// dependants returns the records whose depends_on stands for r.
func dependants(from Reader, r models.Record) (list []models.Record) {
	name := models.Name(r)
	if name == "" {
		return nil
	}
	match := Match{Field: models.OptionsField, Text: name}
	if strings.ContainsFunc(name, func(c rune) bool { return c < ' ' || c > '~' || strings.ContainsRune(`"\/<>&`, c) }) {
		match.Text = viaOption // JSON may spell such a name with escapes
	}
	for _, candidate := range slices.Concat(from.Find(models.ServiceInstance, match), from.Find(models.Service, match)) {
		if dependsOn(from, candidate, r) {
			list = append(list, candidate)
		}
	}
	return list
}

func dependsOn(from Reader, r, target models.Record) bool {
	// A look at the names spares the reads for a record that only mentions the target's.
	options, _ := models.OptionsOf(r, models.Options{})
	named := slices.ContainsFunc(options.DependsOn, func(entry string) bool {
		_, name, _ := models.ParseDependency(entry)
		return name == models.Name(target)
	})
	return named && slices.ContainsFunc(Dependencies(from, r), func(d Dependency) bool {
		return slices.ContainsFunc(d.Records, func(other models.Record) bool { return models.KeyOf(other) == models.KeyOf(target) })
	})
}
