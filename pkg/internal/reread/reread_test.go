package reread

import (
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheNewestGoodValueIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stored, fault := "first", error(nil)
		current, err := New(func() (string, error) { return stored, fault })
		require.NoError(t, err)

		stored = "second"
		require.Equal(t, "first", current(), "the files are not read for every call")
		time.Sleep(Interval)
		require.Equal(t, "second", current())

		stored, fault = "", fs.ErrNotExist
		time.Sleep(Interval)
		require.Equal(t, "second", current())
	})
}
