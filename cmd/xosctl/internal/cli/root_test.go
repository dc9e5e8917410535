package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"
)

// TestEveryHelpHasExamples also holds that the examples use only flags that exist.
func TestEveryHelpHasExamples(t *testing.T) {
	// --health-rules reads its file as it is parsed.
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("rules.yaml", []byte("[]"), 0o600))
	root := new(app).root()
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		require.NotEmpty(t, cmd.Short, cmd.CommandPath())
		require.Contains(t, cmd.Example, cmd.CommandPath())
		for line := range strings.Lines(cmd.Example) {
			_, call, _ := strings.Cut(line, "xosctl ")
			call, _, _ = strings.Cut(call, "|")
			called, args, err := root.Find(strings.Fields(call))
			require.NoError(t, err, line)
			require.NoError(t, called.ParseFlags(args), line)
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(root)
}

var (
	code      = regexp.MustCompile("(?s)```.*?```|`[^`]+`")
	mentioned = regexp.MustCompile("(?m)(?:^\\$ |^|`)(?:bin/)?xosctl ([a-z][^`|#>;&\n]*)")
)

// TestTheManualNamesOnlyWhatExists covers the commands that no test can run, since they name the reader's own records.
func TestTheManualNamesOnlyWhatExists(t *testing.T) {
	root := new(app).root()
	pages, err := filepath.Glob("../../../../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, page := range pages {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, match := range mentioned.FindAllStringSubmatch(strings.Join(code.FindAllString(string(text), -1), "\n"), -1) {
			words := strings.Fields(match[1])
			cmd, _, err := root.Find(words)
			require.NoError(t, err, "%s: xosctl %s", page, match[1])
			for _, word := range words {
				if name, isFlag := strings.CutPrefix(word, "--"); isFlag && name != "help" {
					name, _, _ = strings.Cut(name, "=")
					require.NotNil(t, cmd.Flag(name), "%s: xosctl %s", page, match[1])
				}
			}
		}
	}
}
