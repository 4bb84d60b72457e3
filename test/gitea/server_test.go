//go:build gitea

package gitea_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The accounts.
const (
	owner      = "owner"
	maintainer = "maintainer"
	bot        = "demo-bot"
)

// botScopes are those that the manual names.
const botScopes = "write:notification,write:issue,read:repository,read:user"

// Its pages are short, so that every list has several.
const configuration = `RUN_USER = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
DOMAIN = 127.0.0.1
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[api]
DEFAULT_PAGING_NUM = 2
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

type server struct {
	*rig.Fleet
	api    string
	dir    string
	tokens map[string]string
}

func startGitea(t *testing.T, f *rig.Fleet) *server {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	f.Must(err)
	port := free.Addr().(*net.TCPAddr).Port
	f.Must(free.Close())
	me, err := user.Current()
	f.Must(err)
	s := &server{Fleet: f, api: fmt.Sprintf("http://127.0.0.1:%d/api/v1", port), dir: t.TempDir(), tokens: map[string]string{}}
	f.Must(os.WriteFile(filepath.Join(s.dir, "app.ini"), fmt.Appendf(nil, configuration, me.Username, port), 0o600))

	s.run("migrate")
	for name, scopes := range map[string]string{owner: "all", maintainer: "all", bot: botScopes} {
		s.run("admin", "user", "create", "--username", name, "--email", name+"@example.com", "--random-password", "--must-change-password=false")
		printed := strings.Fields(s.run("admin", "user", "generate-access-token", "--username", name, "--scopes", scopes, "--raw"))
		s.tokens[name] = printed[len(printed)-1]
	}
	f.Hide(s.tokens[bot])

	web := s.command("web")
	web.Stdout, web.Stderr = t.Output(), t.Output()
	f.Must(web.Start())
	t.Cleanup(func() {
		_ = web.Process.Kill()
		_ = web.Wait()
	})
	f.Eventually("Gitea", func() bool {
		answer, err := http.Get(s.api + "/version")
		return err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK
	})
	return s
}

func (s *server) command(args ...string) *exec.Cmd {
	cmd := exec.Command("gitea", append([]string{"--work-path", s.dir, "--config", filepath.Join(s.dir, "app.ini")}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir}
	return cmd
}

func (s *server) run(args ...string) string {
	s.T.Helper()
	printed, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.T.Fatalf("gitea %s: %v\n%s", args[0], err, printed)
	}
	return string(printed)
}

// call makes a request as an account, and returns the answer's body.
func (s *server) call(as, method, path string, body rig.Keys) []byte {
	s.T.Helper()
	encoded, err := json.Marshal(body)
	s.Must(err)
	request, err := http.NewRequestWithContext(s.Context(), method, s.api+path, bytes.NewReader(encoded))
	s.Must(err)
	request.Header.Set("Authorization", "token "+s.tokens[as])
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	s.Must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if s.Must(err); response.StatusCode >= http.StatusBadRequest {
		s.T.Fatalf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer
}

// post is an issue, a pull request or a comment.
type post struct {
	ID, Number int
	Body       string
	User       struct{ Login string }
}

// create posts as the repository's owner.
func (s *server) create(path string, body rig.Keys) (created post) {
	s.T.Helper()
	s.Must(json.Unmarshal(s.call(owner, http.MethodPost, path, body), &created))
	return created
}
