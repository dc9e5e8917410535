package cluster

import (
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// xosync makes a new one after each outage, so one that stayed would be a leak.
func TestASentinelThatIsDroppedIsCollected(t *testing.T) {
	s, err := NewSentinel(&rest.Config{Host: "https://127.0.0.1:1"}, []string{"default"})
	require.NoError(t, err)
	dropped := weak.Make(s)
	require.Eventually(t, func() bool {
		runtime.GC()
		return dropped.Value() == nil
	}, 10*time.Second, 10*time.Millisecond)
}
