package render

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xosync/xosync/models"
	"github.com/xosync/xosync/pkg/ops"
)

func forecastOf(changes ...models.PlannedChange) ops.Forecast {
	return ops.Forecast{Forecast: models.Forecast{Changes: changes}}
}

func TestAPlanKeepsUsersTextAsText(t *testing.T) {
	forecast := forecastOf(models.PlannedChange{
		Action: models.ActionUpdate, Kind: "Role", Name: "`[x](y)", Message: "@all\n# <b>\x1b[2J",
		Diff: "--- a\n+++ b\n@@ -1 +1 @@\n ````\n+\r![](z)\x1b[2J\n",
	})
	var markdown, text strings.Builder
	NewScreen(&markdown).ForecastMarkdown(forecast, errors.New("<img>\n\n*"))
	require.Equal(t, strings.ReplaceAll(`**The plan has failed:** '<img>  *'

**Plan: 1 to update.**

**update** '' Role '[x](y) '': '@all # <b>\x1b[2J'

'''''diff
@@ -1 +1 @@
 ''''
+\r![](z)\x1b[2J
'''''
`, "'", "`"), markdown.String())
	NewScreen(&text).Forecast(forecast)
	require.NotContains(t, text.String(), "\x1b")
	require.NotContains(t, text.String(), "\r")
}

func TestALongPlanFitsACommentAndKeepsItsAlerts(t *testing.T) {
	for _, count := range []int{100, 5000} {
		var changes []models.PlannedChange
		for range count {
			changes = append(changes, models.PlannedChange{Action: models.ActionCreate, Kind: "ConfigMap", Name: "map", Diff: "+++ b\n@@\n" + strings.Repeat("+line\n", 500)})
		}
		changes = append(changes, models.PlannedChange{Action: models.ActionDelete, Kind: "PersistentVolumeClaim", Name: "data", LosesData: true})
		var markdown strings.Builder
		NewScreen(&markdown).ForecastMarkdown(forecastOf(changes...), nil)
		require.Less(t, markdown.Len(), 65536)
		require.Contains(t, markdown.String(), "> **Loses data:** `PersistentVolumeClaim data`")
		require.Contains(t, markdown.String(), "Some of this plan is left out")
		require.Equal(t, count == 100, strings.Contains(markdown.String(), "**delete**"))
	}
}
