package models

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/xosync/xosync/proto/xospb"
)

func TestGeneratedCellsAgreeWithTheDescriptors(t *testing.T) {
	for _, m := range All() {
		require.Same(t, m, generatedModel(New(m, nil)))
		for _, f := range m.Fields {
			for _, name := range []string{f.Name, f.Relation} {
				if name == "" {
					continue
				}
				quick, slow := New(m, nil), New(m, nil)
				require.NotZero(t, cellOf(quick, name), "%s.%s", m, name)
				for _, v := range []Value{Text("x"), Text(""), Flag(true), Flag(false), Number(7), Number(0.1), {}} {
					Set(quick, name, v)
					setByDescriptor(slow, name, v)
					require.True(t, proto.Equal(slow, quick), "%s.%s = %v", m, name, v)
					require.Equal(t, getByDescriptor(slow, name), Get(quick, name), "%s.%s = %v", m, name, v)
				}
			}
		}
	}
}

func TestANilMessageHasNoFieldSet(t *testing.T) {
	assert.False(t, Get((*xospb.Site)(nil), "name").IsSet())
}
