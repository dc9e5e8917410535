package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/xosync/xosync/deploy/sandbox"
)

const username = "admin@opencord.org"

// A session is everything that one run of the demo starts.
type session struct {
	dir, binDir string
	// env holds the NAME=value settings that children and the user's shell share.
	env []string

	cluster         *sandbox.Cluster // nil on the user's own cluster
	config          *rest.Config
	xoscore, xosync *sandbox.Process
	statusPage      string
}

func newSession(ctx context.Context) (*session, error) {
	binDir, err := sandbox.Build(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "xosync-demo-")
	return &session{dir: dir, binDir: binDir}, err
}

func (s *session) close() {
	s.xosync.Kill()
	s.xoscore.Kill()
	if s.cluster != nil {
		s.cluster.Stop()
	}
	if err := os.RemoveAll(s.dir); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
	}
	fmt.Println("Everything that the demo started has stopped.")
}

func (s *session) path(name string) string { return filepath.Join(s.dir, name) }

func (s *session) startSandbox(ctx context.Context) (err error) {
	s.cluster, err = sandbox.Start(ctx, sandbox.Options{Controllers: true, Node: true, Dir: s.path("cluster"), Progress: os.Stdout})
	if err != nil {
		return err
	}
	s.config = s.cluster.Config
	s.env = append(s.env, "KUBECONFIG="+s.cluster.Kubeconfig)
	return nil
}

// useCluster takes kubeconfig in the form of the variable KUBECONFIG.
func (s *session) useCluster(ctx context.Context, kubeconfig string) (err error) {
	files := filepath.SplitList(kubeconfig)
	for i, file := range files {
		if inHome, ok := strings.CutPrefix(file, "~/"); ok { // not every shell expands it after "="
			file = filepath.Join(os.Getenv("HOME"), inHome)
		}
		if files[i], err = filepath.Abs(file); err != nil {
			return err
		}
		if _, err := os.Stat(files[i]); err != nil {
			return fmt.Errorf("KUBECONFIG: %w", err)
		}
	}
	merged, err := (&clientcmd.ClientConfigLoadingRules{Precedence: files}).Load()
	if err != nil {
		return err
	}
	if s.config, err = clientcmd.NewDefaultClientConfig(*merged, nil).ClientConfig(); err != nil {
		return fmt.Errorf("KUBECONFIG %s: %w", kubeconfig, err)
	}
	fmt.Printf("Context %s, at %s\n", merged.CurrentContext, s.config.Host)
	s.env = append(s.env, "KUBECONFIG="+strings.Join(files, string(filepath.ListSeparator)))

	client, err := coreclient.NewForConfig(s.config)
	if err != nil {
		return err
	}
	if err := client.RESTClient().Get().AbsPath("/version").Do(ctx).Error(); err != nil {
		return fmt.Errorf("the cluster does not answer: %w", err)
	}
	return nil
}

func (s *session) startCore(ctx context.Context) error {
	coreAddr, err := sandbox.FreeAddr()
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.path("password"), []byte(rand.Text()), 0o600); err != nil {
		return err
	}
	s.env = append(s.env, "XOS_ADDR="+coreAddr, "XOS_USERNAME="+username, "XOS_PASSWORD=@"+s.path("password"))

	if s.xoscore, s.statusPage, err = s.startDaemon(ctx, "xoscore", "xoscore", "--listen", coreAddr, "--db", s.path("xos.db")); err != nil {
		return err
	}
	fmt.Printf("xoscore holds the records, at %s\n", coreAddr)
	return nil
}

func (s *session) startDaemons(ctx context.Context) (err error) {
	if err := s.startCore(ctx); err != nil {
		return err
	}
	var metrics string
	if s.xosync, metrics, err = s.startDaemon(ctx, "xosync", "xosync"); err != nil {
		return err
	}
	fmt.Printf("xosync keeps the cluster equal to them; its metrics are at %s/metrics\n", metrics)
	return nil
}

// startDaemon waits until the daemon is ready, and returns the URL of its HTTP port.
func (s *session) startDaemon(ctx context.Context, name, log string, args ...string) (daemon *sandbox.Process, url string, err error) {
	addr, err := sandbox.FreeAddr()
	if err != nil {
		return nil, "", err
	}
	cmd := s.command(context.WithoutCancel(ctx), name, append(args, "--http-listen", addr)...)
	if daemon, err = sandbox.StartProcess(cmd, s.path(log+".log")); err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	url = "http://" + addr
	return daemon, url, daemon.Await(ctx, sandbox.Probe(http.DefaultClient, url+"/readyz"))
}

// command prepares one of our programs, deaf to the user's own XOS settings.
func (s *session) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(s.binDir, name), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "XOS_") })
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

// xosctl shows a command and runs it.
func (s *session) xosctl(ctx context.Context, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	fmt.Println("\n$ xosctl", quote(args...))
	cmd := s.command(ctx, "xosctl", args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stdout
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("xosctl %s: %w", args[0], errors.Join(err, ctx.Err()))
	}
	return nil
}

// showPod asks the cluster itself, so that the demo does not take xosync's word.
func (s *session) showPod(ctx context.Context) error {
	client, err := coreclient.NewForConfig(s.config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	return s.xosync.Await(ctx, func(ctx context.Context) error {
		pod, err := client.Pods(exampleName).Get(ctx, exampleName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("the pod is %s", pod.Status.Phase)
		}
		fmt.Printf("\nIn the cluster, pod %s/%s is %s at %s on node %s.\n",
			pod.Namespace, pod.Name, pod.Status.Phase, pod.Status.PodIP, pod.Spec.NodeName)
		return nil
	})
}
