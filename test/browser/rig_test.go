//go:build browser

package browser

import (
	"encoding/json"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// newFleet has a web channel, and is not started.
func newFleet(t *testing.T) *rig.Fleet {
	t.Parallel()
	f := rig.New(t)
	f.Channels["web"] = rig.Keys{"type": "web", "cwd": f.Workspaces[0], "dispatchMode": "followup"}
	return f
}

func loginLink(f *rig.Fleet) string {
	f.T.Helper()
	_, answer := f.HTTP(http.MethodPost, "/auth/code", "")
	var code api.LoginCode
	f.Must(json.Unmarshal([]byte(answer), &code))
	return f.URL + code.Path
}

// start starts the fleet, and opens the web chat by a login link.
func start(t *testing.T, f *rig.Fleet) *page {
	t.Helper()
	f.Start()
	p := open(t, loginLink(f))
	p.see(".chat-head", "connected")
	return p
}

// bootOnTheSamePort starts a stopped fleet's web channel where an open page looks for it.
func bootOnTheSamePort(t *testing.T, f *rig.Fleet) {
	serve := f.Command("serve", "--trust", "--channel=web", "--port="+f.URL[strings.LastIndexByte(f.URL, ':')+1:])
	f.Must(serve.Start())
	t.Cleanup(func() {
		f.Must(serve.Process.Signal(syscall.SIGTERM))
		f.Must(serve.Wait())
	})
	f.Eventually("the daemon", func() bool {
		response, err := http.Get(f.URL + "/ready")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}
