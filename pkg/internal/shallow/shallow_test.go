package shallow

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/proto/xospb"
)

// filled returns a record in which every field is set, and differs from that of a record with the next seed.
func filled(m *models.Model, seed int) models.Record {
	r := models.New(m, nil)
	for _, f := range m.Fields {
		v := models.Number(seed + int(f.Number))
		switch f.Kind {
		case models.KindString:
			v = models.Text(v.String())
		case models.KindBool:
			v = models.Flag(seed%2 == 0)
		}
		models.Set(r, f.Name, v)
	}
	return r
}

func TestAsGivesWhatACopyFieldByFieldDoes(t *testing.T) {
	for pair := range routes {
		r := filled(pair[0], 1)
		assert.True(t, proto.Equal(models.As(r, pair[1]), As(r, pair[1])), "%s as %s", pair[0], pair[1])
	}
	require.Contains(t, routes, [2]*models.Model{models.ServiceInstance, models.KubernetesServiceInstance})
}

func TestSettingACopyLeavesTheOriginal(t *testing.T) {
	for _, m := range models.All() {
		original, other := filled(m, 1), filled(m, 2)
		for _, copied := range []models.Record{As(original, m), With(original, nil), Sharing(filled(m, 1), original)} {
			require.True(t, proto.Equal(original, copied), m.Name)
			for _, f := range m.Fields {
				models.Set(copied, f.Name, models.Get(other, f.Name))
			}
			assert.True(t, proto.Equal(other, copied), m.Name)
			assert.True(t, proto.Equal(filled(m, 1), original), m.Name)
		}
	}
}

func TestWithKeepsTheFieldsOfALaterRelease(t *testing.T) {
	r, unknown := filled(models.Site, 1), protowire.AppendVarint(protowire.AppendTag(nil, 999, protowire.VarintType), 7)
	r.ProtoReflect().SetUnknown(unknown)
	changed := With(r, models.Values{"name": models.Text("new"), "backend_code": {}})
	assert.Equal(t, unknown, []byte(changed.ProtoReflect().GetUnknown()))
	assert.Equal(t, "new", models.Name(changed))
	assert.False(t, models.Get(changed, "backend_code").IsSet())
}

func TestSharingTakesOnlyEqualValues(t *testing.T) {
	first := &xospb.KubernetesConfigMap{Name: new("a"), BackendStatus: new("OK"), Deleted: new(false), KubernetesConfigVoumeMountsIds: []int32{1}}
	second := &xospb.KubernetesConfigMap{Name: new("b"), BackendStatus: new("OK"), NoSync: new(false), KubernetesConfigVoumeMountsIds: []int32{2}}
	shared := Sharing(second, first).(*xospb.KubernetesConfigMap)
	assert.True(t, proto.Equal(second, shared))
	assert.Same(t, first.BackendStatus, shared.BackendStatus)
}
