package routes

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/routes/api"
)

// configureUser adds user-level channels, in Chanfleet's file and in Qwen Code's, and runs names.
func (r *rig) configureUser(names ...string) (qwenFile string) {
	qwenFile = filepath.Join(r.home.Qwen, "settings.json")
	r.write(qwenFile, fmt.Sprintf(`{"channels": {"theirs": {"type": "web", "cwd": %q}}}`, r.roots[0]))
	r.write(r.home.Settings(), fmt.Sprintf(`{"agent": %s, "trustedFolders": [%[2]q, %[3]q], "serve": {"channels": ["mine"]}, "channels": {
		// Kept.
		"mine": {"type": "telegram", "token": "555:mine-canary", "groupPolicy": "pairing", "cwd": %[3]q},
		"ops": {"type": "web", "cwd": %[2]q},
		"faulty": {"type": "web", "senderPolicy": "all", "cwd": %[2]q},
		"untrusted": {"type": "web", "cwd": %[4]q},
		"anywhere": {"type": "web"},
		"elsewhere": {"type": "web", "cwd": "/nowhere"}}}`, r.agent.Setting(), r.roots[0], r.roots[1], r.roots[2]))
	r.run(names...)
	return qwenFile
}

func (r *rig) configured(name string) []api.ConfiguredChannel {
	return slices.DeleteFunc(must(r.client.Channels(r.ctx)).Channels, func(one api.ConfiguredChannel) bool { return one.Name != name })
}

func TestEveryConfiguredChannelIsListed(t *testing.T) {
	r := newRig(t)
	qwenFile := r.configureUser("ops")
	r.send("GET /daemon/channels", "").want(http.StatusOK)
	connected, stopped := api.InstanceRuntime{State: api.InstanceConnected}, api.InstanceRuntime{State: api.InstanceStopped}
	for _, want := range []api.ConfiguredChannel{
		{Name: "ops", Type: "telegram", File: r.settingsFile(0), Source: api.SourceWorkspace, WorkspaceCwd: r.roots[0], Pairing: true, Runtime: connected},
		{Name: "mine", Type: "telegram", File: r.home.Settings(), Source: api.SourceUser, WorkspaceCwd: r.roots[1], Pairing: true, StartsWithServe: true, Runtime: stopped},
		{Name: "theirs", Type: "web", File: qwenFile, Source: api.SourceQwen, Operators: []string{"owner"}, WorkspaceCwd: r.roots[0], Runtime: stopped},
	} {
		want.WorkspaceID = home.WorkspaceID(want.WorkspaceCwd)
		same(t, r.configured(want.Name), "["+string(must(json.Marshal(want)))+"]")
	}
	for name, cause := range map[string]string{"faulty": "senderPolicy", "untrusted": "channel trust", "anywhere": "several workspaces", "elsewhere": "/nowhere"} {
		if got := r.configured(name); len(got) == 0 || !strings.Contains(got[0].Error, cause) {
			t.Errorf("%s: want a fault with %q, got %+v", name, cause, got)
		}
	}
}

func TestAChannelIsListedAndStoppedAfterItsEntryIsGone(t *testing.T) {
	r := newRig(t)
	r.run("my page")
	r.write(r.settingsFile(0), `{"channels": {"other": {"type": "web", "instrctions": ""}}}`)
	if _, err := r.client.Reload(r.ctx); err == nil {
		t.Fatal("a selected channel was dropped")
	}
	if got := r.configured("my page"); len(got) != 1 || got[0].Type != "web" || got[0].Error == "" || got[0].Runtime.State != api.InstanceConnected {
		t.Errorf("got %+v", got)
	}
	r.send("GET /daemon/channels", "").want(http.StatusOK, `"warnings":["`+r.settingsFile(0), "instrctions")
	r.send("POST /daemon/channels/"+home.WorkspaceID(r.roots[0])+"/my%20page/stop", "").want(http.StatusNoContent)
	same(t, r.configured("my page"), "[]")
}

func TestAChannelOfAnyFileStartsAndStops(t *testing.T) {
	r := newRig(t)
	r.configureUser("ops")
	in := "POST /daemon/channels/" + home.WorkspaceID(r.roots[0])
	for _, step := range [][2]string{{"start", "connected"}, {"restart", "connected"}, {"stop", "stopped"}} {
		before := r.workers.latest()
		r.send(in+"/theirs/"+step[0], "").want(http.StatusNoContent)
		if got := r.configured("theirs")[0].Runtime.State; string(got) != step[1] || r.workers.latest() == before {
			t.Errorf("after %s it is %s, or the worker was kept", step[0], got)
		}
	}
	r.send(in+"/mine/start", "").refused(http.StatusNotFound, api.CodeInstanceNotFound)
	r.send("POST /daemon/channels//theirs/start", "").refused(http.StatusBadRequest, api.CodeWorkspaceMismatch)
	r.send("POST /workspace/channels/theirs/start", "").refused(http.StatusNotFound, api.CodeInstanceNotFound)
}

func TestUserLevelChannelsAreEditedInTheirFile(t *testing.T) {
	r := newRig(t)
	qwenFile := r.configureUser("ops", "mine")
	qwenText := string(must(os.ReadFile(qwenFile)))
	edit := func(route, more string) answer {
		var now api.Instances
		r.ok(json.Unmarshal([]byte(r.send("GET /user/channels", "").body), &now))
		return r.send(route, `{"expectedRevision":"`+now.Revision+`"`+more+`}`)
	}
	edit("PUT /user/channels/mine", fmt.Sprintf(`,"config":{"type":"telegram","instructions":"Be brief.","cwd":%q}`, r.roots[1])).
		want(http.StatusOK, `"state":"connected"`)
	if got := r.workers.latest().spec.Channels[0]; got.Name != "mine" || got.Instructions != "Be brief." {
		t.Errorf("the new worker runs %s with %q", got.Name, got.Instructions)
	}
	edit("PUT /user/channels/mine/startup", `,"enabled":false`).want(http.StatusOK)
	if r.configured("mine")[0].StartsWithServe {
		t.Error("it still starts with serve")
	}
	edit("DELETE /user/channels/theirs", "").refused(http.StatusNotFound, api.CodeInstanceNotFound)

	// The workspace's own "ops" is the one that runs, and stays.
	edit("DELETE /user/channels/ops", "").want(http.StatusOK)
	edit("DELETE /user/channels/mine", "").want(http.StatusOK)
	same(t, must(r.client.State(r.ctx)).Selection, `{"mode":"names","names":["ops"]}`)
	same(t, r.configured("mine"), "[]")
	if string(must(os.ReadFile(qwenFile))) != qwenText || string(must(os.ReadFile(r.settingsFile(0)))) != primarySettings {
		t.Error("another file was written")
	}
}
