package ops

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/recordgraph"
)

func pod(code int32, status string) []Target {
	r := models.New(models.KubernetesServiceInstance, models.Values{
		"id": models.Number(1), "name": models.Text("web"), "updated": models.Number(1), "enacted": models.Number(1),
		"backend_code": models.Number(code), "backend_status": models.Text(status),
	})
	return []Target{{Record: r, Status: recordgraph.Reported(r)}}
}

func TestOnlyAFailureThatLastsEndsAWait(t *testing.T) {
	j, now := judge{goal: Ready, failing: map[models.Key]time.Time{}}, time.Unix(1000, 0)
	for _, step := range []struct {
		after time.Duration
		code  int32
	}{{0, models.CodeFailed}, {patience - 1, models.CodeFailed}, {time.Hour, models.CodeWaiting}, {time.Hour, models.CodeFailed}} {
		now = now.Add(step.after)
		done, err := j.verdict(pod(step.code, "no such image"), now)
		require.False(t, done)
		require.NoError(t, err)
	}
	done, err := j.verdict(pod(models.CodeFailed, "no such image"), now.Add(patience))
	require.True(t, done)
	require.EqualError(t, err, "KubernetesServiceInstance/web failed: no such image")
}

func TestARecordThatIsReapedIsNeverReady(t *testing.T) {
	targets := pod(models.CodeOK, "OK")
	targets[0].Gone = true
	_, err := judge{goal: Ready}.verdict(targets, time.Time{})
	require.EqualError(t, err, "KubernetesServiceInstance/web has been deleted")
}
