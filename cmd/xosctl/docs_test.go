package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// example is a command in a page, and the lines that the page says it prints.
type example struct {
	command string
	prints  []string
}

var (
	codeBlock  = regexp.MustCompile("(?ms)^```(console|sh)\n(.*?)^```")
	runsClient = regexp.MustCompile(`^(bin/)?(xosctl|kubectl) `)
	// compares matches the commands that exit with 1 when they find a difference.
	compares = regexp.MustCompile(`xosctl (diff|plan) `)
	prepares = regexp.MustCompile(`^(cd testdata/|[a-z]+=)`)
	// variable is what differs from run to run: ids and ages.
	variable = regexp.MustCompile(`id:\d+| \d+s?( |$)`)
)

// examples returns the commands of a page's console blocks, and the xosctl and kubectl lines of its sh blocks.
func examples(page string) (list []example) {
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		inExample, prelude := false, ""
		for line := range strings.SplitSeq(block[2], "\n") {
			command, prompted := strings.CutPrefix(line, "$ ")
			if prompted || block[1] == "sh" {
				if inExample = runsClient.MatchString(command); inExample {
					list = append(list, example{command: prelude + command})
				} else if prepares.MatchString(command) {
					prelude += command + "\n"
				}
			} else if inExample && line != "" && line != "..." {
				list[len(list)-1].prints = append(list[len(list)-1].prints, line)
			}
		}
	}
	return list
}

func normal(line string) string {
	return variable.ReplaceAllString(strings.Join(strings.Fields(line), " "), " N ")
}

// check holds that the page's lines come in the output in the same order, where "..." is any text.
func (e example) check(t *testing.T, s *stack) {
	output, status := s.run(t, e.command)
	wantStatus := 0
	if compares.MatchString(e.command) && len(e.prints) > 0 || slices.ContainsFunc(e.prints, func(line string) bool { return strings.HasPrefix(line, "error:") }) {
		wantStatus = 1
	}
	require.Equal(t, wantStatus, status, "$ %s\n%s", e.command, output)
	lines := strings.Split(output, "\n")
	for _, want := range e.prints {
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(normal(want)), `\.\.\.`, ".*") + "$")
		i := slices.IndexFunc(lines, func(line string) bool { return pattern.MatchString(normal(line)) })
		require.GreaterOrEqual(t, i, 0, "the page says %q, but:\n$ %s\n%s", want, e.command, output)
		lines = lines[i+1:]
	}
}

// run returns what a shell command printed, and its exit status.
func (s *stack) run(t *testing.T, command string) (string, int) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.dir, s.env, patience/10
	output, _ := cmd.CombinedOutput()
	require.NoError(t, ctx.Err(), "%s\n%s", command, output)
	return string(output), cmd.ProcessState.ExitCode()
}

// runManual runs the commands of the README and of xosctl's pages, as in a checkout after `make demo`.
func runManual(t *testing.T, s *stack) {
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	for name, target := range map[string]string{"testdata": root + "/testdata", "pkg": root + "/pkg", "bin": s.bin} {
		require.NoError(t, os.Symlink(target, filepath.Join(s.dir, name)))
	}
	example{command: "xosctl apply -f testdata/examples/hello.yaml --wait"}.check(t, s)
	runPage(t, s, filepath.Join(root, "README.md"))
	t.Run("pages", func(t *testing.T) {
		// Pages of one group use the same names.
		for _, group := range [][]string{{"docs/tutorial.md"}, {"docs/xosctl.md", "docs/recipes.md", "docs/health.md"}, {"docs/kolla.md", "docs/micado.md", "docs/shell.md"}} {
			t.Run(filepath.Base(group[0]), func(t *testing.T) {
				t.Parallel()
				for _, name := range group {
					runPage(t, s, filepath.Join(root, name))
				}
			})
		}
	})
}

func runPage(t *testing.T, s *stack, path string) {
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	list := examples(string(page))
	require.NotEmpty(t, list, "%s has no commands", path)
	for _, e := range list {
		e.check(t, s)
	}
}
