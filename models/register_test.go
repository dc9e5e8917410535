package models

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withRegister(text string) Record {
	return New(KubernetesResourceInstance, Values{"backend_register": Text(text)})
}

func TestRegisterOf(t *testing.T) {
	for text, want := range map[string]Register{
		"": {}, "{}": {}, "null": {}, "[1]": {}, `{"xosync":{"v":1,"service":`: {},
		`{"next_run": 0, "last_success": 1500000000.5, "exponent": 0}`: {LastSuccess: 1500000000.5},
		`{"next_run": "soon", "xosync": {"v": 1, "kinds": "Pod"}}`:     {Version: 1, Kinds: "Pod"},
		`{"xosync": {"kinds": ["Pod"], "v": 2, "service": 3}}`:         {Version: 2, Service: 3},
	} {
		assert.Equal(t, want, RegisterOf(withRegister(text)), text)
	}
}

func TestRegistersThatAreReadAgainStayApart(t *testing.T) {
	for range 2 {
		for service := range int32(3 * len(recentRegisters)) {
			want := Register{Version: RegisterVersion, Service: service, Once: map[string]string{"job": "done"}, Remarks: []Remark{{Text: "said"}}}
			record := withRegister(want.String())
			changed := RegisterOf(record)
			changed.Once["job"], changed.Remarks[0].Text = "changed", "changed"
			require.Equal(t, want, RegisterOf(record))
		}
	}
}

func TestRegisterSurvivesStoring(t *testing.T) {
	register := Register{
		Version: RegisterVersion, Service: 3, Kinds: "Pod", Digest: "d", Judged: 1798189445.123457, Takeover: true, Account: "a/b",
		Once: map[string]string{"job": "done"}, Healing: "2", Healed: "1", Pod: "uid", Pulled: true, LastSuccess: 1798189445,
	}
	assert.Equal(t, register, RegisterOf(withRegister(register.String())))
	assert.Equal(t, `{"next_run":0,"exponent":0,"xosync":{"v":1}}`, Register{}.String(), "the Python synchronizer needs the first two")

	register.Clone().Once["job"] = "changed"
	assert.Equal(t, "done", register.Once["job"])
}
