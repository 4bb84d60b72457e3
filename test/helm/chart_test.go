//go:build helm

package helm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/rig"
)

// TestExample takes only the addresses and the operator's ID from the test.
func TestExample(t *testing.T) {
	c, team, shop := startCluster(t), newPod(t), newPod(t)
	bots := map[string]*rig.Bot{"ops": team.Telegram("ops", nil), "docs": team.Telegram("docs", nil), "shop": shop.Telegram("shop", nil)}
	origin := filepath.Dir(write(t, t.TempDir()+"/README", "cloned"))
	must(t, exec.Command("sh", "-ec", `cd "$0"; git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm First`, origin).Run())
	flags := []string{"--set=workspaces.shop.repository=" + origin}
	for name, bot := range bots {
		flags = append(flags, fmt.Sprintf("--set-string=workspaces.%[1]s.channels.%[1]s.baseUrl=%s,workspaces.%[1]s.channels.%[1]s.operators={%[3]s}",
			name, bot.Settings()["baseUrl"], bot.User(1).ID))
	}
	putSecret := func(method, path, pod, modelKey string, names ...string) {
		dotenv := []byte("MODEL_KEY=" + modelKey + "\n")
		for _, name := range names {
			dotenv = fmt.Appendf(dotenv, "%s_BOT=%s\n", strings.ToUpper(name), bots[name].Settings()["token"])
		}
		c.await(method, "/api/v1/namespaces/"+namespace+"/secrets"+path,
			fmt.Sprintf(`{"metadata": {"name": "chanfleet-%s"}, "stringData": {"token": %q, "secrets.env": %q}}`, pod, rig.Token, dotenv), &struct{}{})
	}
	putSecret("POST", "", "team-a", "first-key", "ops", "docs")
	putSecret("POST", "", "shop", "shop-key", "shop")
	c.install(flags...)
	team.start(c, "chanfleet-team-a-0")
	shop.start(c, "chanfleet-shop-0")
	for name, bot := range bots {
		bot.Person(1).Ask("@@say(from "+name+")", "from "+name)
	}
	if _, err := os.Stat(filepath.Join(shop.Agent.Await("from shop").Cwd, "README")); err != nil || len(team.Agent.Prompts("from ")) != 2 {
		t.Errorf("a bot works in the wrong place: %v", err)
	}

	// An upgrade of settings takes no new pod, replaces one worker and cuts no turn.
	owner, docsPID := bots["ops"].Person(1), team.Worker("docs").PID
	owner.Say("@@wait(upgrade) @@say(begun before)")
	team.Agent.Await("@@wait(upgrade)")
	remount := func() {
		before := team.Worker("ops").PID
		team.mount()
		team.AwaitWorker("a new worker for ops", func(w api.Worker) bool { return w.PID != before && slices.Contains(w.Channels, "ops") })
	}
	newcomer := bots["ops"].Person(7)
	c.install(append(flags, "--set-string=workspaces.ops.channels.ops.allowedUsers={"+string(newcomer.User.ID)+"}")...)
	remount()
	newcomer.Ask("@@say(welcome)", "welcome")
	var set struct{ Metadata struct{ Generation int } }
	c.await("GET", "/apis/apps/v1/namespaces/"+namespace+"/statefulsets/chanfleet-team-a", "", &set)
	if set.Metadata.Generation != 1 || team.Worker("docs").PID != docsPID {
		t.Errorf("the upgrade replaced the pod (generation %d), or a worker whose settings had not changed", set.Metadata.Generation)
	}
	team.Agent.Open("upgrade")
	owner.Sees("begun before")

	// The second swap also shows that the watch has moved on from a folder that is gone.
	putSecret("PUT", "/chanfleet-team-a", "team-a", "second-key", "ops", "docs")
	remount()
	owner.Ask("@@env", "OPENAI_API_KEY=")
	if started := team.Agent.Await("@@env").PID; started == team.Agent.Await("from ops").PID {
		t.Error("no agent was started with the Secret's new key")
	}
	team.Stop()
	shop.Stop()
}

func TestChartRefusesWhatWouldGoWrong(t *testing.T) {
	const twin = "workspaces.shop.channels.twin."
	refused := map[string]string{
		"workspaces.shop.channels.ops.type=web":                  "have one name",
		twin + "type=telegram," + twin + `botToken=$\{OPS_BOT\}`: "are the same bot",
		twin + "type=web," + twin + "cwd=/elsewhere":             "its workspace's folder",
		"pods.shpo.storage=1Gi":                                  "has no workspace",
		"workspaces.shop.chanels.a.type=web":                     "chanels",
		"settings.serve.channels={ops}":                          "made from the workspaces",
		"image=":                                                 "image",
	}
	// So that a new platform's keys cannot be forgotten in the chart.
	for _, typ := range catalog.Types() {
		for _, field := range typ.Fields {
			for _, key := range append([]string{field.Key}, field.Aliases...) {
				set := func(name, value string) string {
					return fmt.Sprintf("workspaces.%s.channels.x%[1]s.type=%s,workspaces.%[1]s.channels.x%[1]s.%[3]s=%s", name, typ.Name, key, value)
				}
				if field.Identity && field.Kind != catalog.URL && len(field.Values) == 0 {
					refused[set("ops", "$SAME")+","+set("shop", "$SAME")] = "are the same bot"
				}
				if field.Kind == catalog.Secret {
					refused[set("ops", "literal")] = "a secret into a ConfigMap"
				}
			}
		}
	}
	for values, want := range refused {
		if said, err := helm(t, "template", chart, "--values="+example, "--set="+values); err == nil || !strings.Contains(said, want) {
			t.Errorf("%s gave %v, and not %q:\n%.300s", values, err, want, said)
		}
	}
}
