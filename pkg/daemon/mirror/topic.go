package mirror

import "github.com/xosync/xosync/models"

// Topic is a way to select records. Topics compare with ==.
type Topic struct {
	model *models.Model
	// link is the number of the model's link field, or 0.
	link, id int32
	name     string
}

// key is that of a record which the topic selects.
func (t Topic) key(id int32) models.Key { return models.KeyFor(t.model, id) }

// Itself selects one record.
func Itself(key models.Key) Topic { return Topic{model: key.Root, id: key.ID} }

// Named selects the records of a model's family that have a name.
func Named(model *models.Model, name string) Topic { return Topic{model: model.Root(), name: name} }

// Linked selects the records whose link field points to an id.
func Linked(link *models.Field, id int32) Topic {
	return Topic{model: link.Owner, link: link.Number, id: id}
}

// Topics returns every topic that selects the record, Itself first.
func Topics(r models.Record) []Topic {
	if r == nil {
		return nil
	}
	model := models.Of(r)
	topics := append(make([]Topic, 0, 3), Itself(models.KeyOf(r)))
	if name := models.Name(r); name != "" {
		topics = append(topics, Named(model, name))
	}
	for _, f := range model.Fields {
		if f.Kind != models.KindLink {
			continue
		}
		if id := models.Get(r, f.Name).Int(); id != 0 {
			topics = append(topics, Linked(f, id))
		}
	}
	return topics
}
