package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/xosync/xosync/pkg/manifest"
)

func TestCommentedSecretsAreMasked(t *testing.T) {
	const live = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shown}\ndata: {a: b}\n"
	for name, definition := range map[string]string{
		"a document":       live + "---\n# apiVersion: v1\n# kind: Secret\n# metadata:\n#   name: old\n# data:\n#   password: canary\n",
		"with its start":   live + "# ---\n# kind: Secret\n# stringData:\n#   password: canary\n",
		"with no start":    "#kind: Secret\n#data:\n#  password: canary\n" + live,
		"data before kind": live + "---\n## data:\n##   type: canary\n\n##   b: canary\n## kind: Secret\n## metadata: {name: shown}\n",
		"a block":          live + "---\n# kind: 'Secret'\n# stringData:\n#   key: |\n#     -----BEGIN\n#     canary\n#     ---\n#     kind: canary\n",
		"flow":             live + "# {kind: Secret, metadata: {name: old}, data: {a: canary,\n# b: canary}}\n",
		"JSON":             live + "# {\n#   \"kind\": \"Secret\",\n#   \"data\": {\n#     \"a\": \"canary\"\n#   }\n# }\n",
		"an item":          "kind: List\nmetadata: {name: shown}\nitems: []\n  # - kind: Secret\n  #   data:\n  #     a: canary\n",
		"only the data":    "kind: Secret\nmetadata: {name: shown}\n# data:\n#   a: canary\n",
		"last applied":     live + "# kind: Secret\n# metadata:\n#   annotations:\n#     x: |\n#       {\"data\":{\"a\":\"canary\"}}\n",
		"a token":          live + "---\n# kind: TokenReview\n# spec:\n#   token: canary\n",
		"nothing else":     "# kind: Secret\n# metadata: {name: shown}\n# data:\n#   a: canary\n",
	} {
		for _, text := range []string{definition, "\ufeff" + strings.ReplaceAll(definition, "\n", "\r\n")} {
			masked := manifest.MaskSecrets(text)
			assert.NotContains(t, masked, "canary", name)
			assert.Contains(t, masked, "shown", name)
			assert.Equal(t, masked, manifest.MaskSecrets(masked), name)
			assert.True(t, manifest.HoldsSecrets(masked), name)
		}
	}
	harmless := live + "# data:\n#   old: value\n---\n# kind: Deployment\n# metadata:\n#   name: web\n"
	assert.Equal(t, harmless, manifest.MaskSecrets(harmless))
	assert.False(t, manifest.HoldsSecrets(harmless))
}
