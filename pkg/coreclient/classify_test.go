package coreclient

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

const raised = "Exception calling application: "

var failures = []struct {
	method, message string
	code            codes.Code
	want            Error
}{
	{"CreateKubernetesConfigMap", raised + `{'name': [u'This field cannot be blank.'], 'trust_domain': [u'This field cannot be null.']}`, codes.Unknown,
		Error{codes.InvalidArgument, "name is required; trust_domain_id is required"}},
	{"CreateService", raised + `{'name': [u'Ensure this value has at most 30 characters (it has 31).']}`, codes.Unknown,
		Error{codes.InvalidArgument, "name has 31 characters, and this core takes at most 30"}},
	{"CreateImage", raised + `{'kind': [u"Value u'floppy' is not a valid choice."]}`, codes.Unknown,
		Error{codes.InvalidArgument, `kind must be one of vm, container, not "floppy"`}},
	{"CreateImage", raised + `{'__all__': [u'Image_decl with this Name and Tag already exists.']}`, codes.Unknown,
		Error{codes.AlreadyExists, "another Image has this name and tag"}},
	{"CreateService", raised + "duplicate key value violates unique constraint \"x\"\nDETAIL:  Key (name)=(web) already exists.\n", codes.Unknown,
		Error{codes.AlreadyExists, "another Service has this name; a deleted one keeps it until it is reaped"}},
	{"CreateKubernetesConfigVolumeMount", raised + `{'config': [u'KubernetesConfigMap instance with kubernetesdata_ptr 1 does not exist.']}`, codes.Unknown,
		Error{codes.FailedPrecondition, "config_id points to KubernetesConfigMap (id 1), which does not exist or is deleted"}},
	{"DeleteSlice", raised + "Slice matching query does not exist.", codes.Unknown, Error{codes.NotFound, "there is no Slice with id 7"}},
	{"GetSlice", `{"fields": {"id": 7}, "specific_error": "object not found", "error": "XOSNotFound"}`, codes.NotFound, Error{codes.NotFound, "there is no Slice with id 7"}},
	{"CreateSlice", `{"fields": {}, "specific_error": "Slice name contains spaces", "error": "XOSValidationError"}`, codes.InvalidArgument,
		Error{codes.InvalidArgument, "Slice name contains spaces"}},
	{"UpdateSlice", `{"fields": {}, "specific_error": "A non Synchronizer is trying to update fields marked as feedback_state: ['backend_status', 'backend_code']", "error": "XOSPermissionDenied"}`,
		codes.PermissionDenied, Error{codes.PermissionDenied, "only a synchronizer may change backend_status, backend_code"}},
	{"FilterSlice", raised + "Cannot resolve keyword 'nope' into field. Choices are: id", codes.Unknown, Error{codes.InvalidArgument, "Slice has no field nope"}},
	{"UpdateSlice", raised + "The following fields do not exist in this model or are m2m fields: nope", codes.Unknown, Error{codes.InvalidArgument, "Slice has no field nope"}},
	{"CreateKubernetesSecret", raised + "null value in column \"x\" violates not-null constraint\nDETAIL:  Failing row contains (hunter2).", codes.Unknown,
		Error{codes.Internal, `the core failed: null value in column "x" violates not-null constraint`}},
	{"CreateSlice", "Received message larger than max (4300016 vs. 4194304)", codes.ResourceExhausted,
		Error{codes.ResourceExhausted, "the request has 4300016 bytes, and this core takes at most 4194304"}},
	{"ListKubernetesSecret", "Method not found!", codes.Unimplemented,
		Error{codes.Unimplemented, "the core does not have the model KubernetesSecret; xosync loads it when it runs against this core"}},
	{"ListSite", `{"fields": {}, "specific_error": "failed to authenticate token abc", "error": "XOSPermissionDenied"}`, codes.PermissionDenied,
		Error{codes.Unauthenticated, "the core at core:1 refused the password of me; check XOS_USERNAME and XOS_PASSWORD"}},
	{"CreateSlice", "name is required", codes.InvalidArgument, Error{codes.InvalidArgument, "name is required"}},
}

func TestExplainsTheRealCoresFailures(t *testing.T) {
	c := &Client{config: Config{Addr: "core:1", Username: "me"}, login: &login{password: func() string { return "hunter2" }}}
	for _, failure := range failures {
		assert.Equal(t, &failure.want, c.explain("/xos.xos/"+failure.method, &xospb.ID{Id: 7}, status.Error(failure.code, failure.message)))
	}
}

func FuzzAFailureStaysOne(f *testing.F) {
	for _, failure := range failures {
		f.Add(strings.TrimPrefix(failure.message, raised))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, about := range []call{{}, {model: models.Slice}} {
			for _, message := range []string{text, raised + text} {
				require.NotEqual(t, codes.OK, classify(about, status.New(codes.Unknown, message)).Code)
			}
		}
	})
}

func TestStorable(t *testing.T) {
	resource, configMap := models.KubernetesResourceInstance, models.KubernetesConfigMap
	for name, c := range map[string]struct {
		model                       *models.Model
		field, given, want, refusal string
	}{
		"JSON is escaped":          {model: configMap, field: "data", given: `{"é":"😀"}`, want: `{"\u00e9":"\ud83d\ude00"}`},
		"options are escaped":      {model: resource, field: models.OptionsField, given: `{"a":"é"}`, want: `{"a":"\u00e9"}`},
		"a definition is escaped":  {model: resource, field: "resource_definition", given: "a: café\n", want: "a: \"caf\\u00e9\"\n"},
		"a status is escaped":      {model: configMap, field: "backend_status", given: "échec\x00", want: `\u00e9chec\u0000`},
		"a status is cut":          {model: configMap, field: "backend_status", given: strings.Repeat("x", 1025), want: strings.Repeat("x", 1021) + "..."},
		"a text at the limit":      {model: models.Service, field: "name", given: strings.Repeat("x", 30), want: strings.Repeat("x", 30)},
		"a name is refused":        {model: configMap, field: "name", given: "café", refusal: "name has a non-ASCII character at column 4, which this core cannot store"},
		"broken JSON is refused":   {model: configMap, field: "data", given: "{\n \"é", refusal: "data has a non-ASCII character at line 2, column 3"},
		"bytes are not replaced":   {model: configMap, field: "data", given: "{\"a\":\"\xe9\"}", refusal: "data has a non-ASCII character at column 7"},
		"NUL is refused":           {model: configMap, field: "name", given: "a\x00", refusal: "name has a NUL character at column 2"},
		"broken YAML is refused":   {model: resource, field: "resource_definition", given: "a: [é", refusal: "cannot be escaped"},
		"a text over the limit":    {model: resource, field: "resource_definition", given: strings.Repeat("x", 65536), refusal: "has 65536 characters, and this core takes at most 65535"},
		"escapes over the limit":   {model: resource, field: "resource_definition", given: "a: " + strings.Repeat("é", 11000), refusal: "characters once it is escaped to ASCII"},
		"a request over the limit": {model: configMap, field: "data", given: strings.Repeat("x", 4<<20), refusal: "this core takes at most 4194304"},
	} {
		t.Run(name, func(t *testing.T) {
			given := models.New(c.model, models.Values{c.field: models.Text(c.given)})
			got, err := Features{}.Storable(given)
			assert.Equal(t, models.Text(c.given), models.Get(given, c.field))
			if c.refusal != "" {
				assert.ErrorContains(t, err, c.refusal)
				assert.Equal(t, codes.InvalidArgument, Code(err))
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, models.Get(got, c.field).Text())
		})
	}
}

func FuzzWhatIsStorableIsASCIIAndStaysSo(f *testing.F) {
	f.Add(`{"é":"😀"}`)
	f.Add("a: é # è\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"name", "backend_status", models.OptionsField, "resource_definition"} {
			field := models.KubernetesResourceInstance.Field(name)
			if once, err := storableText(field, text); err == nil {
				require.False(t, strings.ContainsFunc(once, func(r rune) bool { return r == 0 || r > unicode.MaxASCII }))
				twice, err := storableText(field, once)
				require.NoError(t, err)
				require.Equal(t, once, twice)
			}
		}
	})
}

func TestReadsAPasswordFileAsPeopleSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "my password")
	for _, content := range []string{"p w", "p w\n", "\ufeffp w\r\n", "p w \rmore", "\xff\xfep\x00 \x00w\x00\r\x00\n\x00"} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		password, err := ReadPassword("@" + path)
		require.NoError(t, err)
		assert.Equal(t, "p w", password, "%q", content)
	}
	require.NoError(t, os.WriteFile(path, []byte("\n"), 0o600))
	_, err := ReadPassword("@" + path)
	assert.ErrorContains(t, err, "holds no password")

	_, err = ReadPassword("@" + path + "2")
	assert.ErrorContains(t, err, path+"2")
	_, err = ReadPassword("@canary")
	require.ErrorContains(t, err, "no such file")
	assert.NotContains(t, err.Error(), "canary")
}
