package sight

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/xosync/xosync/models"
)

// Topic stands for something that an answer rests on. It is a hash, and a stored format. Two that collide only cost an
// answer that is worked out again in vain.
type Topic int64

func topicOf(kind string, family *models.Model, id int32, name string) Topic {
	hash := fnv.New64a()
	fmt.Fprint(hash, kind, " ", family.Root().Name, " ", id, " ", name)
	return Topic(hash.Sum64() >> 1)
}

var allClusters = topicOf("all", models.KubernetesService, 0, "")

func itself(key models.Key) Topic  { return topicOf("record", key.Root, key.ID, "") }
func linksTo(key models.Key) Topic { return topicOf("links", key.Root, key.ID, "") }

// Named is the topic of the records with a name that a cluster owns, or of all with that name for Everyone.
// A record touches these whenever Of is asked about it anew.
func Named(m *models.Model, name string, cluster int32) Topic {
	return topicOf("name", m, cluster, name)
}

// Lookup returns a record as it is just now, or nil. It may err towards nil.
type Lookup func(m *models.Model, id int32) models.Record

// cluster returns the KubernetesService with that id, live or deleted, or nil.
func (get Lookup) cluster(id int32) models.Record {
	if r := get(models.KubernetesService, id); r != nil && models.Of(r) == models.KubernetesService {
		return r
	}
	return nil
}

// Touched returns the topics that a change to a record touches. Either version may be nil. Most changes touch none, and
// then no answer changes, not even the record's own.
func Touched(before, after models.Record, get Lookup) (topics []Topic) {
	if before != nil && after != nil && !moved(before, after, get) {
		return nil
	}
	for _, r := range []models.Record{before, after} {
		if r == nil {
			continue
		}
		topics = append(topics, itself(models.KeyOf(r)))
		for _, f := range models.Of(r).Fields {
			// Only the links to a Service or an Image are ever listed.
			if f.Target != models.Service && f.Target != models.Image || f.Relation == "owner" {
				continue
			}
			if id := models.Get(r, f.Name).Int(); id != 0 {
				topics = append(topics, linksTo(models.KeyFor(f.Target, id)))
			}
		}
		if models.Leaf(r) == models.KubernetesService && (before == nil || after == nil) {
			topics = append(topics, allClusters)
		}
	}
	return topics
}

// moved reports whether two versions of a record differ in anything that an answer reads.
func moved(a, b models.Record, get Lookup) bool {
	differs := func(field string) bool { return models.Get(a, field) != models.Get(b, field) }
	m := models.Of(a)
	switch {
	case a.GetDeleted() != b.GetDeleted(), models.Name(a) != models.Name(b):
		return true
	case slices.ContainsFunc(m.Fields, func(f *models.Field) bool { return f.Kind == models.KindLink && differs(f.Name) }):
		return true
	case differs(models.OptionsField) && !slices.Equal(dependsOn(a), dependsOn(b)):
		return true
	case m == models.Image:
		return tended(a) != tended(b)
	}
	rejudged := models.Enacted(a) != models.Enacted(b)
	if !rejudged && !differs("backend_register") {
		return false
	}
	holder := holderOf(b, get)
	if differs("backend_register") && holder != holderOf(a, get) {
		return true
	}
	if !rejudged || holder == 0 {
		return false
	}
	// An edit sends a record whose holder is gone to the only cluster.
	cluster := get.cluster(holder)
	return cluster == nil || cluster.GetDeleted()
}

// holderOf returns the cluster that holds a record's objects, or 0 if that is its owner or its trust domain's, which
// places it anyway. Its answer rests on the domain, so a change to that is not missed.
func holderOf(r models.Record, get Lookup) int32 {
	holder, owner := models.RegisterOf(r).Service, models.Get(r, "owner").Int()
	if id := models.Get(r, "trust_domain").Int(); holder != 0 && id != 0 {
		if domain := get(models.TrustDomain, id); domain != nil && get.cluster(holder) != nil {
			owner = models.Get(domain, "owner").Int()
		}
	}
	if holder == owner {
		return 0
	}
	return holder
}
