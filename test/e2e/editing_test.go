package e2e_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/rig"
)

// channelFile edits one settings file as the console does.
type channelFile struct {
	*rig.Fleet
	url string
}

func (c channelFile) read() (file api.Instances) {
	_, answer := c.HTTP(http.MethodGet, c.url, "")
	c.Must(json.Unmarshal([]byte(answer), &file))
	return file
}

// send adds the present revision to the keys of a body.
func (c channelFile) send(method, route, keys string) (int, string) {
	return c.HTTP(method, c.url+route, `{"expectedRevision":"`+c.read().Revision+`"`+keys+"}")
}

func (c channelFile) change(method, route, keys string) {
	c.T.Helper()
	if status, answer := c.send(method, route, keys); status != http.StatusOK {
		c.T.Fatalf("%s %s: %d %s", method, route, status, answer)
	}
}

func TestAddedBotsStartWithTheDaemonInEveryWorkspace(t *testing.T) {
	t.Parallel()
	f := rig.New(t)
	side := f.AddWorkspace("side")
	f.Channels["first"] = rig.Keys{"type": "web", "cwd": f.Workspaces[0]}
	f.Channels["gone"] = rig.Keys{"type": "web", "cwd": f.Workspaces[0]}
	f.Settings["serve"] = rig.Keys{"channels": []string{"first", "gone", "misspelt"}}
	f.Save()
	f.Boot("--log-level=info") // With any flag, the rig adds no --channel.
	user, primary := channelFile{f, "/user/channels"}, channelFile{f, "/workspace/channels"}
	primary.change(http.MethodPut, "/second", `,"config":{"type":"web"},"startsWithServe":true`)
	channelFile{f, "/workspaces/" + home.WorkspaceID(side) + "/channels"}.change(http.MethodPut, "/third", `,"config":{"type":"web"},"startsWithServe":true`)
	primary.change(http.MethodPut, "/idle", `,"config":{"type":"web"},"startsWithServe":false`)
	user.change(http.MethodDelete, "/gone", "")
	user.change(http.MethodPut, "/first/startup", `,"enabled":false`)
	if user.read().Instances["first"].StartsWithServe {
		t.Error("the unticked channel is said to start")
	}
	f.Stop()
	f.Boot("--log-level=info")
	f.Eventually("the listed channels of both workspaces", func() bool {
		_, answer := f.HTTP(http.MethodGet, "/daemon/channels", "")
		var list api.ConfiguredChannels
		f.Must(json.Unmarshal([]byte(answer), &list))
		return !slices.ContainsFunc(list.Channels, func(c api.ConfiguredChannel) bool {
			want := c.Name == "second" || c.Name == "third"
			return c.StartsWithServe != want || (c.Runtime.State == api.InstanceConnected) != want
		}) && len(list.Channels) == 4
	})
}

func TestRefusedSaveChangesNothing(t *testing.T) {
	for name, others := range map[string]int{"alone": 0, "beside a connected bot": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := rig.New(t)
			bot := f.Telegram("ops", rig.Keys{"senderPolicy": "allowlist"})
			person := bot.Person(1)
			f.Channels["ops"]["allowedUsers"] = []string{string(person.User.ID)}
			for range others {
				f.Telegram("other", nil)
			}
			f.Start()
			user := channelFile{f, "/user/channels"}
			config := string(user.read().Instances["ops"].Config)
			withToken := func(config, token string) string {
				return `,"config":` + config + `,"secrets":{"token":{"operation":"replace","value":"` + token + `"}}`
			}
			user.change(http.MethodPut, "/ops", withToken(config, bot.Settings()["token"].(string))) // It moves to secrets.env.
			before, err := os.ReadFile(f.Home.Settings())
			f.Must(err)

			status, answer := user.send(http.MethodPut, "/ops", withToken(strings.Replace(config, "allowlist", "open", 1), "1:wrong-token")+`,"startsWithServe":true`)
			if status == http.StatusOK || !strings.Contains(answer, "token was rejected") {
				t.Errorf("the save of a wrong token got %d %s", status, answer)
			}
			after, _ := os.ReadFile(f.Home.Settings())
			secrets, _ := os.ReadFile(f.Home.Secrets())
			if string(after) != string(before) || strings.Contains(string(secrets), "wrong-token") {
				t.Errorf("the refused save left:\n%s", after)
			}
			if _, status := f.HTTP(http.MethodGet, "/daemon/status", ""); strings.Contains(status, "rejected") {
				t.Errorf("the status still has the error: %s", status)
			}
			f.Reload()
			person.Ask("@@say(still here)", "still here")
		})
	}
}

func TestEditingIDsKeepsCommentsAndRefusesWhatMatchesNobody(t *testing.T) {
	t.Parallel()
	f := rig.New(t)
	path := filepath.Join(f.Workspaces[0], ".chanfleet", "settings.json")
	f.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	f.Must(os.WriteFile(path, []byte("{\"channels\": {\"ops\": {\"type\": \"web\", \"allowedUsers\": [\n  1, // day\n  2 // night\n]}}}"), 0o600))
	f.Save()
	f.Boot()
	file := channelFile{f, "/workspace/channels"}
	for id, remedy := range map[string]string{"42, 43": "an entry of its own", "@name": "starts with @"} {
		if status, answer := file.send(http.MethodPut, "/ops", `,"config":{"type":"web","allowedUsers":["`+id+`"]}`); status == http.StatusOK || !strings.Contains(answer, remedy) {
			t.Errorf("%s got %d %s", id, status, answer)
		}
	}
	file.change(http.MethodPut, "/ops", `,"config":{"type":"web","allowedUsers":["1","2","3"]}`)
	if text, _ := os.ReadFile(path); !strings.Contains(string(text), "1, // day") || !strings.Contains(string(text), "2, // night") {
		t.Errorf("the file is now:\n%s", text)
	}
}

func TestTwoFaultyChannelsAreMendedOneAfterTheOther(t *testing.T) {
	t.Parallel()
	f := rig.New(t)
	for _, name := range []string{"a", "b"} {
		f.Channels[name] = rig.Keys{"type": "web"}
	}
	f.Start()
	for _, keys := range f.Channels {
		keys["senderPolicy"] = "misspelt"
	}
	f.Save()
	f.AwaitLog("were not applied")
	user := channelFile{f, "/user/channels"}
	if _, answer := user.send(http.MethodPut, "/a", `,"config":{"type":"web"}`); !strings.Contains(answer, "saved, but") || !strings.Contains(answer, "channels.b") {
		t.Errorf("the first save got %s", answer)
	}
	user.change(http.MethodPut, "/b", `,"config":{"type":"web"}`)
}
