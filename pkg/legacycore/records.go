package legacycore

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

func (c *call) serveModel(verb string, m *models.Model) (err error) {
	switch verb {
	case "Create", "Update":
		err = c.save(m, c.request.(models.Record), verb == "Create")
	case "Delete":
		err = c.delete(m, c.request.(*xospb.ID).Id)
	case "Filter":
		err = c.filter(m, c.request.(*xospb.Query))
	default:
		err = c.forward()
	}
	switch status.Code(err) {
	case codes.OK:
		return asciiFault(c.reply)
	case codes.NotFound:
		return status.Errorf(codes.NotFound, `{"fields": {"message": "%s matching query does not exist.", "id": %d}, "specific_error": "object not found", "error": "XOSNotFound"}`,
			m, c.request.(interface{ GetId() int32 }).GetId())
	case codes.InvalidArgument, codes.AlreadyExists, codes.FailedPrecondition, codes.Internal:
		if message := status.Convert(err).Message(); !strings.HasPrefix(message, `{"fields"`) {
			return exception("%s", message)
		}
	}
	return err
}

// asciiFault is Python 2 failing to put a row's text into the reply.
func asciiFault(reply proto.Message) error {
	for _, r := range recordsIn(reply) {
		for _, field := range models.Of(r).Fields {
			if field.Kind != models.KindString {
				continue
			}
			for position, char := range models.Get(r, field.Name).Text() {
				if char > unicode.MaxASCII {
					return exception("'ascii' codec can't encode character %s in position %d: ordinal not in range(128)", repr(string(char)), position)
				}
			}
		}
	}
	return nil
}

func recordsIn(reply proto.Message) (records []models.Record) {
	if r, ok := reply.(models.Record); ok {
		return []models.Record{r}
	}
	if items := reply.ProtoReflect().Descriptor().Fields().ByName("items"); items != nil {
		list := reply.ProtoReflect().Get(items).List()
		for i := range list.Len() {
			records = append(records, list.Get(i).Message().Interface().(models.Record))
		}
	}
	return records
}

func (c *call) filter(m *models.Model, query *xospb.Query) error {
	if query.Kind == xospb.Query_DEFAULT && len(query.Elements) == 0 {
		return exception("'NoneType' object is not iterable")
	}
	err := c.forward()
	if status.Code(err) != codes.InvalidArgument {
		return err
	}
	for _, element := range query.Elements {
		if name, _, _ := strings.Cut(element.Name, "__"); m.Field(name) == nil {
			var choices []string
			for _, field := range m.Fields {
				choices = append(choices, field.Name)
			}
			return exception("Cannot resolve keyword '%s' into field. Choices are: %s", name, strings.Join(slices.Sorted(slices.Values(choices)), ", "))
		}
	}
	return err
}

func (c *call) save(m *models.Model, r models.Record, creating bool) error {
	if faults := checkValues(m, r, creating); len(faults) > 0 {
		return faults.err()
	}
	for _, field := range m.Fields {
		if strings.Contains(models.Get(r, field.Name).Text(), "\x00") {
			return exception("A string literal cannot contain NUL (0x00) characters.")
		}
	}
	if !creating {
		if err := c.prepareUpdate(m, r); err != nil {
			return err
		}
	}
	if m.Is(models.Service) && models.CheckClusterOptions(models.New(models.KubernetesService, models.Values{models.OptionsField: models.Get(r, models.OptionsField)})) != nil {
		// The real core stores any text as options, and xoscore does so for a synchronizer.
		if !slices.Contains(c.options["caller_kind"], "synchronizer") {
			c.options.Set("always_update_timestamp", "1")
		}
		c.options.Set("caller_kind", "synchronizer")
	}
	err := c.forward()
	switch status.Code(err) {
	case codes.InvalidArgument, codes.AlreadyExists, codes.FailedPrecondition:
		return c.diagnose(m, r, creating, err)
	}
	return err
}

func (c *call) prepareUpdate(m *models.Model, r models.Record) error {
	if !slices.Contains(c.options["caller_kind"], "synchronizer") {
		if err := c.refuseFeedback(m, r); err != nil {
			return err
		}
	}
	if len(c.options["update_fields"]) == 0 {
		return nil
	}
	listed := strings.Split(c.options["update_fields"][0], ",")
	if unknown := slices.DeleteFunc(slices.Clone(listed), func(name string) bool { return m.Field(name) != nil }); len(unknown) > 0 {
		return exception("The following fields do not exist in this model or are m2m fields: %s", strings.Join(unknown, ", "))
	}
	if !slices.Contains(listed, "updated") {
		// Only listed columns are stored. A synchronizer's write is the one that xoscore does not stamp.
		c.options.Set("caller_kind", "synchronizer")
		c.options.Delete("always_update_timestamp")
	}
	return nil
}

func (c *call) refuseFeedback(m *models.Model, r models.Record) error {
	var changed []string
	for _, field := range m.Fields {
		if value := models.Get(r, field.Name); field.Feedback && value.IsSet() {
			stored, err := c.get(m, r.GetId())
			if err != nil {
				return err
			}
			if value != models.Get(stored, field.Name) {
				changed = append(changed, "'"+field.Name+"'")
			}
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return envelope(codes.PermissionDenied, "XOSPermissionDenied",
		fmt.Sprintf("A non Synchronizer is trying to update fields marked as feedback_state: [%s]", strings.Join(changed, ", ")))
}

func (c *call) delete(m *models.Model, id int32) error {
	r, err := c.get(m, id)
	switch {
	case status.Code(err) == codes.NotFound, err == nil && r.GetDeleted():
		return exception("%s matching query does not exist.", m)
	case err != nil, r.GetWriteProtect():
		return err
	}
	if err = c.forward(); status.Code(err) != codes.FailedPrecondition {
		return err
	}
	protected, err := c.protectedUnder(r, map[models.Key]bool{})
	if err != nil {
		return err
	}
	defer func() {
		for _, r := range protected {
			_ = c.protect(r, true) // it may be reaped already
		}
	}()
	for _, r := range protected {
		if err := c.protect(r, false); err != nil {
			return err
		}
	}
	return c.invoke(c.method, nil, c.request, &emptypb.Empty{})
}

// protectedUnder finds the write-protected records that a cascade from r would reach.
func (c *call) protectedUnder(r models.Record, seen map[models.Key]bool) (protected []models.Record, err error) {
	if seen[models.KeyOf(r)] {
		return nil, nil
	}
	seen[models.KeyOf(r)] = true
	if r.GetWriteProtect() {
		protected = append(protected, r)
	}
	for _, link := range models.Leaf(r).Backlinks {
		dependants, err := c.find(link.Field.Owner, equal(link.Field.Name, models.Number(r.GetId())))
		if err != nil {
			return nil, err
		}
		for _, dependant := range dependants {
			under, err := c.protectedUnder(dependant, seen)
			if err != nil {
				return nil, err
			}
			protected = append(protected, under...)
		}
	}
	return protected, nil
}

func (c *call) protect(r models.Record, on bool) error {
	m := models.Of(r)
	return c.invoke("/xos.xos/Update"+m.Name, metadata.Pairs("caller_kind", "synchronizer", "update_fields", "write_protect"),
		models.New(m, models.Values{"id": models.Number(r.GetId()), "write_protect": models.Flag(on)}), models.New(m, nil))
}

func (c *call) get(m *models.Model, id int32) (models.Record, error) {
	r := models.New(m, nil)
	return r, c.invoke("/xos.xos/Get"+m.Name, nil, &xospb.ID{Id: id}, r)
}

func (c *call) find(m *models.Model, conditions ...*xospb.QueryElement) ([]models.Record, error) {
	reply := newMessage(protoreflect.FullName("xos." + m.Plural()))
	err := c.invoke("/xos.xos/Filter"+m.Name, nil, &xospb.Query{Elements: conditions}, reply)
	return recordsIn(reply), err
}

func equal(field string, value models.Value) *xospb.QueryElement {
	if value == models.Text(value.Text()) {
		return &xospb.QueryElement{Name: field, Value: &xospb.QueryElement_SValue{SValue: value.Text()}}
	}
	return &xospb.QueryElement{Name: field, Value: &xospb.QueryElement_IValue{IValue: value.Int()}}
}
