package coreclient

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/xosync/xosync/models"
)

// call is what a failed call was about. Its model is nil outside the models' service.
type call struct {
	model *models.Model
	id    int32
}

var modelMethod = regexp.MustCompile(`^/xos\.xos/(?:List|Filter|Get|Create|Update|Delete)(\w+)$`)

func callOf(method string, request any, named func(string) *models.Model) (c call) {
	if match := modelMethod.FindStringSubmatch(method); match != nil {
		c.model = named(match[1])
	}
	if identified, ok := request.(interface{ GetId() int32 }); ok {
		c.id = identified.GetId()
	}
	return c
}

func (c call) missing() *Error {
	if c.model == nil {
		return errorf(codes.NotFound, "no such record")
	}
	return errorf(codes.NotFound, "there is no %s with id %d", c.model, c.id)
}

// pythonString matches the repr of a string.
const pythonString = `u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`

var (
	anyString    = regexp.MustCompile(pythonString)
	fieldFaults  = regexp.MustCompile(`u?'(\w+)': \[((?:` + pythonString + `(?:, )?)+)\]`)
	tooLong      = regexp.MustCompile(`at most (\d+) characters? \(it has (\d+)\)`)
	badChoice    = regexp.MustCompile(`^Value (.*) is not a valid choice`)
	taken        = regexp.MustCompile(`^(.+?)(?:_decl)? with this (.+) already exists`)
	dangling     = regexp.MustCompile(`instance with \w+ (-?\d+)L? does not exist`)
	duplicateKey = regexp.MustCompile(`Key \(([\w, ]+)\)=`)
	unknownName  = regexp.MustCompile(`^Cannot resolve keyword u?'([^']*)'|^The following fields do not exist[^:]*: (.*)`)
	oversize     = regexp.MustCompile(`(?i)^received message larger than max \((\d+) vs\. (\d+)\)`)
)

// classify gives the real core's failures, most of which are UNKNOWN with a Python exception's text, the code and the
// kind of sentence that xoscore would have given. xoscore's own pass through.
func classify(c call, s *status.Status) *Error {
	if text, raised := strings.CutPrefix(s.Message(), "Exception calling application: "); raised && s.Code() == codes.Unknown {
		return classifyException(c, text)
	}
	var envelope struct {
		Error    string `json:"error"`
		Specific string `json:"specific_error"`
	}
	if json.Unmarshal([]byte(s.Message()), &envelope) == nil && envelope.Error != "" {
		if s.Code() == codes.NotFound {
			return c.missing()
		}
		if _, list, found := strings.Cut(envelope.Specific, "feedback_state: "); found {
			return errorf(s.Code(), "only a synchronizer may change %s", strings.Join(pythonStrings(list), ", "))
		}
		return &Error{Code: s.Code(), Message: envelope.Specific}
	}
	if match := oversize.FindStringSubmatch(s.Message()); match != nil {
		return errorf(codes.ResourceExhausted, "the request has %s bytes, and this core takes at most %s", match[1], match[2])
	}
	if s.Code() == codes.Unimplemented && c.model != nil {
		return errorf(codes.Unimplemented, "the core does not have the model %s; xosync loads it when it runs against this core", c.model)
	}
	return &Error{Code: s.Code(), Message: s.Message()}
}

func classifyException(c call, text string) *Error {
	has := func(part string) bool { return strings.Contains(text, part) }
	if strings.HasPrefix(text, "{") && fieldFaults.MatchString(text) {
		return classifyFields(c, text)
	}
	switch name := unknownName.FindStringSubmatch(text); {
	case name != nil:
		return errorf(codes.InvalidArgument, "%s has no field %s", c.subject(), name[1]+name[2])
	case strings.HasPrefix(text, "'ascii' codec can't"):
		return errorf(codes.DataLoss, "the core cannot send a %s that holds non-ASCII text", c.subject())
	case has("matching query does not exist"):
		return c.missing()
	case has("duplicate key value"):
		fields := "name"
		if match := duplicateKey.FindStringSubmatch(text); match != nil {
			fields = strings.ReplaceAll(match[1], ", ", " and ")
		}
		return errorf(codes.AlreadyExists, "another %s has this %s; a deleted one keeps it until it is reaped", c.subject(), fields)
	case has("deleted foreign key reference"):
		return errorf(codes.FailedPrecondition, "the %s points to a record that is deleted", c.subject())
	case has("'NoneType' object is not iterable"):
		return errorf(codes.InvalidArgument, "a filter needs at least one condition")
	case has("cannot contain NUL"):
		return errorf(codes.InvalidArgument, "text cannot hold a NUL character")
	case has("invalid regular expression"), has("invalid literal for"), has("must specify iValue or sValue"):
		return errorf(codes.InvalidArgument, "the core cannot use this filter: %s", firstLine(text))
	case has("could not connect to server"), has("connection already closed"), has("server closed the connection"), has("terminating connection"):
		return errorf(codes.Unavailable, "the core cannot reach its database")
	}
	// PostgreSQL's later lines quote the row, which may hold a secret.
	return errorf(codes.Internal, "the core failed: %s", firstLine(text))
}

// classifyFields reads a Django ValidationError, such as {'name': [u'This field cannot be blank.']}.
func classifyFields(c call, text string) *Error {
	var sentences []string
	code := codes.OK
	for _, match := range fieldFaults.FindAllStringSubmatch(text, -1) {
		for _, complaint := range pythonStrings(match[2]) {
			fault := c.fieldFault(match[1], complaint)
			sentences = append(sentences, fault.Message)
			if code == codes.OK || fault.Code == codes.InvalidArgument {
				code = fault.Code
			}
		}
	}
	return &Error{Code: code, Message: strings.Join(sentences, "; ")}
}

func (c call) fieldFault(name, complaint string) *Error {
	field := &models.Field{Name: name}
	if c.model != nil && c.model.Field(name) != nil {
		field = c.model.Field(name)
	}
	if match := tooLong.FindStringSubmatch(complaint); match != nil {
		return errorf(codes.InvalidArgument, "%s has %s characters, and this core takes at most %s", field.Name, match[2], match[1])
	}
	if match := badChoice.FindStringSubmatch(complaint); match != nil && len(field.Choices) > 0 {
		return errorf(codes.InvalidArgument, "%s must be one of %s, not %q", field.Name, strings.Join(field.Choices, ", "), strings.Join(pythonStrings(match[1]), ""))
	}
	if match := taken.FindStringSubmatch(complaint); match != nil {
		return errorf(codes.AlreadyExists, "another %s has this %s", match[1], strings.ToLower(match[2]))
	}
	if match := dangling.FindStringSubmatch(complaint); match != nil && field.Target != nil {
		return errorf(codes.FailedPrecondition, "%s points to %s (id %s), which does not exist or is deleted", field.Name, field.Target, match[1])
	}
	if strings.HasPrefix(complaint, "This field cannot be") {
		return errorf(codes.InvalidArgument, "%s is required", field.Name)
	}
	return errorf(codes.InvalidArgument, "%s: %s", field.Name, strings.TrimSuffix(complaint, "."))
}

func (c call) subject() string {
	if c.model == nil {
		return "record"
	}
	return fmt.Sprint(c.model)
}

var pythonEscapes = strings.NewReplacer(`\'`, `'`, `\"`, `"`, `\\`, `\`)

// pythonStrings returns the content of each string in a repr.
func pythonStrings(repr string) (texts []string) {
	for _, quoted := range anyString.FindAllString(repr, -1) {
		quoted = strings.TrimPrefix(quoted, "u")
		texts = append(texts, pythonEscapes.Replace(quoted[1:len(quoted)-1]))
	}
	return texts
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
