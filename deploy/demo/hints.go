package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const hints = `
To go on, paste this into another terminal:

  . %[1]s
  xosctl get KubernetesServiceInstance
  kubectl get pods,services,configmaps -n hello
  kubectl delete configmap hello-page -n hello
  kubectl wait --for=create configmap/hello-page -n hello
  xosctl delete -f %[2]s --wait

That lists the records and their objects, deletes an object and sees xosync put
it back, and then deletes the records, which takes their objects with them.

Status page  %[3]s
  user       %[4]s
  password   cat %[5]s
Logs         %[6]s

Press Ctrl-C here to stop. The records go with the demo.
`

// printHints writes the settings for the user's shell, and says how to use them.
func (s *session) printHints(recipe string) error {
	recipe, err := filepath.Abs(recipe)
	if err != nil {
		return err
	}
	if err := s.writeEnv(); err != nil {
		return err
	}
	fmt.Printf(hints, quote(s.path("env")), quote(recipe), s.statusPage, username, quote(s.path("password")), s.dir)
	return nil
}

func (s *session) writeEnv() error {
	path := s.binDir
	if s.cluster != nil {
		path += string(filepath.ListSeparator) + filepath.Dir(s.cluster.Kubectl)
	}
	script := fmt.Sprintf("export %s\nexport PATH=%s:\"$PATH\"\n", quote(s.env...), quote(path))
	return os.WriteFile(s.path("env"), []byte(script), 0o600)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// quote joins words so that a POSIX shell reads them back unchanged.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
