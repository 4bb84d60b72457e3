//go:build helm

package helm

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/test/rig"
)

const (
	chart     = "../../deploy/helm/chanfleet"
	example   = "../../deploy/helm/example.yaml"
	namespace = "bots"
)

func TestMain(m *testing.M) { rig.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// helm knows nothing of the user's clusters and proxies.
func helm(t *testing.T, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "helm", args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	said, err := cmd.CombinedOutput()
	return string(said), err
}

// cluster is etcd, an API server and the StatefulSet controller, on loopback. It has no node.
type cluster struct {
	t               *testing.T
	dir, url, token string
	client          *http.Client
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func startCluster(t *testing.T) *cluster {
	port, etcd, peers := freePort(t), "http://127.0.0.1:"+freePort(t), "http://127.0.0.1:"+freePort(t)
	c := &cluster{t: t, dir: t.TempDir(), url: "https://127.0.0.1:" + port, token: rand.Text()}
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}} // It signs its own certificate.
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	keyFile := write(t, c.dir+"/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	write(t, c.dir+"/kubeconfig", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
		"clusters": [{"name": "test", "cluster": {"server": %q, "insecure-skip-tls-verify": true}}],
		"users": [{"name": "test", "user": {"token": %q}}]}`, c.url, c.token))

	c.start("etcd", "--data-dir="+c.dir+"/etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	c.start("kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--secure-port="+port, "--cert-dir="+c.dir,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--token-auth-file="+write(t, c.dir+"/tokens.csv", c.token+",test,test,system:masters\n"),
		"--service-account-issuer="+c.url, "--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile)
	// The API server refuses any pod in this namespace that is not locked down.
	c.await("POST", "/api/v1/namespaces", `{"metadata": {"name": "`+namespace+`", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`, &struct{}{})
	c.start("kube-controller-manager", "--kubeconfig="+c.dir+"/kubeconfig", "--secure-port=0", "--leader-elect=false",
		"--controllers=statefulset,serviceaccount", "--flex-volume-plugin-dir="+c.dir+"/plugins")
	return c
}

func (c *cluster) start(program string, args ...string) {
	var log strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + c.dir}, &log, &log
	must(c.t, cmd.Start())
	c.t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if c.t.Failed() {
			c.t.Logf("%s:\n%s", program, log.String()[max(0, log.Len()-1500):])
		}
	})
}

// await repeats a request until it succeeds, since the servers and the controller take their time.
func (c *cluster) await(method, path, body string, answer any) {
	c.t.Helper()
	var last error
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if last = c.request(method, path, body, answer); last == nil {
			return
		}
	}
	c.t.Fatalf("%s %s: %v", method, path, last)
}

func (c *cluster) request(method, path, body string, answer any) error {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	must(c.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}}
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

// get waits for an object, such as "pods/NAME".
func (c *cluster) get(object string, into any) {
	c.t.Helper()
	c.await("GET", "/api/v1/namespaces/"+namespace+"/"+object, "", into)
}

// install installs or upgrades the example, with these further flags.
func (c *cluster) install(flags ...string) {
	c.t.Helper()
	args := []string{"upgrade", "--install", "chanfleet", chart, "--values=" + example, "--namespace=" + namespace, "--kubeconfig=" + c.dir + "/kubeconfig"}
	if said, err := helm(c.t, append(args, flags...)...); err != nil || strings.Contains(strings.ToLower(said), "warning") {
		c.t.Fatalf("helm ended with %v:\n%s", err, said)
	}
}
