package pull

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/pkg/coreclient"
)

func TestARecordThatIsReapedUnseenComesBackWithoutAResync(t *testing.T) {
	w := newWorld(t, true)
	w.resync = time.Hour
	w.pod(w.a, "gone", "i", stranger("herd"))
	w.pod(w.a, "stays", "i", stranger("herd"))
	w.start()
	w.expect(podModel, "name", "gone", "stays")

	const rollCall, reread = "GetKubernetesService", "GetKubernetesServiceInstance"
	rereads := w.proxy.Count(reread)
	calls := w.proxy.Count(rollCall)
	w.eventually(func(t *assert.CollectT) { assert.Greater(t, w.proxy.Count(rollCall), calls+1) })
	require.Equal(t, rereads, w.proxy.Count(reread), "records that are listed are not read again")

	// The core behind the stand-in reaps at once, so no poll sees the deletion.
	w.write(coreclient.Delete, podModel, "id=1")
	w.expect(podModel, "id", "2", "3")
}
