package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/test/fake/telegram"
	"github.com/chanfleet/chanfleet/test/rig"
)

// manifest has the fields of the example's three objects that a kubelet would act on.
type manifest struct {
	Data map[string]string
	Spec struct {
		Template struct {
			Spec struct {
				Init       []container `yaml:"initContainers"`
				Containers []container
				Volumes    []struct {
					Name      string
					ConfigMap *struct{ Name string } `yaml:"configMap"`
					Secret    *struct{}
				}
			}
		}
	}
}

type container struct {
	Command, Args []string
	Env           []struct{ Name, Value string }
	Mounts        []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Startup   probe `yaml:"startupProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Liveness  probe `yaml:"livenessProbe"`
}

type probe struct {
	Get struct{ Path string } `yaml:"httpGet"`
}

// pod is the StatefulSet example, with its paths moved into a scratch folder.
type pod struct {
	settings         string
	prepare, serve   container
	configMap, vault *volume
}

func readPod(t *testing.T) pod {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	text := strings.NewReplacer("/data", root+"/data", "/etc/chanfleet", root+"/etc").Replace(read(t, checkout+"/deploy/statefulset.yaml"))
	var m manifest
	for objects := yaml.NewDecoder(strings.NewReader(text)); ; {
		var object manifest
		err := objects.Decode(&object)
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		if m.Spec = object.Spec; object.Data != nil {
			m.Data = object.Data
		}
	}
	spec := m.Spec.Template.Spec
	p := pod{settings: m.Data["settings.json"], prepare: spec.Init[0], serve: spec.Containers[0]}
	for _, v := range spec.Volumes {
		for _, mount := range p.serve.Mounts {
			if mount.Name == v.Name && v.ConfigMap != nil {
				p.configMap = &volume{t: t, dir: mount.Path}
			} else if mount.Name == v.Name && v.Secret != nil {
				p.vault = &volume{t: t, dir: mount.Path}
			}
		}
	}
	return p
}

// volume is a mounted ConfigMap or Secret.
type volume struct {
	t       *testing.T
	dir     string
	version int
}

// publish does as the kubelet: each name links into "..data", which is a link that
// a rename turns to a new folder. The old folder is then removed.
func (v *volume) publish(files map[string]string) {
	in := func(name string) string { return filepath.Join(v.dir, name) }
	v.version++
	folder := fmt.Sprint("..v", v.version)
	for name, text := range files {
		write(v.t, in(folder+"/"+name), text)
	}
	must(v.t, os.Symlink(folder, in("..data_tmp")))
	must(v.t, os.Rename(in("..data_tmp"), in("..data")))
	for name := range files {
		if v.version == 1 {
			must(v.t, os.Symlink("..data/"+name, in(name)))
		}
	}
	must(v.t, os.RemoveAll(in(fmt.Sprint("..v", v.version-1))))
}

// TestStatefulSet runs the example's own init script, arguments, settings and
// probes. Only the addresses and the operator's ID are the test's.
func TestStatefulSet(t *testing.T) {
	p, f := readPod(t), rig.New(t)
	opsAPI, docsAPI := telegram.Start(telegram.Options{}), telegram.Start(telegram.Options{})
	ops, docs := f.Add("ops", opsAPI, nil), f.Add("docs", docsAPI, nil)
	settings := strings.NewReplacer(
		`"$OPS_BOT"`, fmt.Sprintf(`"$OPS_BOT", "baseUrl": %q`, opsAPI.URL()),
		`"$DOCS_BOT"`, fmt.Sprintf(`"$DOCS_BOT", "baseUrl": %q`, docsAPI.URL()),
		`"42"`, fmt.Sprintf("%q", ops.User(1).ID),
	).Replace(p.settings)
	if strings.Count(settings, "baseUrl") != strings.Count(settings, `"type"`) {
		t.Fatal("a channel of the example would reach its real platform")
	}
	secrets := func(modelKey string) map[string]string {
		return map[string]string{
			"token":       rig.Token,
			"secrets.env": fmt.Sprintf("OPS_BOT=%s\nDOCS_BOT=%s\nMODEL_KEY=%s\n", opsAPI.Token, docsAPI.Token, modelKey),
		}
	}
	p.configMap.publish(map[string]string{"settings.json": settings})
	p.vault.publish(secrets("first-key"))
	agentDir := asQwen(t, f.Agent)
	boot(t, p, f, agentDir)

	for _, probe := range []probe{p.serve.Startup, p.serve.Readiness, p.serve.Liveness} {
		if status, _ := f.HTTP("GET", probe.Get.Path, "", "Authorization", ""); status != http.StatusOK || probe.Get.Path == "" {
			t.Errorf("the probe %q got %d", probe.Get.Path, status)
		}
	}
	if strings.Contains(f.Log(), "settings.json:") {
		t.Error("the settings drew a warning")
	}
	owner := ops.Person(1)
	docs.Person(1).Ask("@@say(from docs)", "from docs")
	owner.Say("@@wait(swap) @@say(begun before the swap)")
	f.Agent.Await("@@wait(swap)")

	// The second swap shows that the watch has moved on from a folder that is gone.
	docsPID := f.Worker("docs").PID
	for _, newcomer := range []*rig.Person{ops.Person(7), ops.Person(8)} {
		admitted := strings.Replace(settings, `"$OPS_BOT"`, fmt.Sprintf(`"$OPS_BOT", "allowedUsers": [%q]`, newcomer.User.ID), 1)
		awaitReload(f, func() { p.configMap.publish(map[string]string{"settings.json": admitted}) })
		newcomer.Ask("@@say(welcome)", "welcome")
	}
	if f.Worker("docs").PID != docsPID {
		t.Error("the swap replaced a worker whose settings had not changed")
	}
	f.Agent.Open("swap")
	owner.Sees("begun before the swap")

	awaitReload(f, func() { p.vault.publish(secrets("second-key")) })
	owner.Ask("@@say(on the new key)", "on the new key")
	if !strings.Contains(read(t, filepath.Join(agentDir, "qwen.env")), "second-key") {
		t.Error("no agent was started with the Secret's new key")
	}
	f.Stop()
}

func boot(t *testing.T, p pod, f *rig.Fleet, path string) {
	for range 2 { // A restarted pod finds the links there.
		run(t, t.TempDir(), p.prepare.Command...)
	}
	var trust struct{ TrustedFolders []string }
	must(t, json.Unmarshal([]byte(p.settings), &trust))
	f.Workspaces, f.Env = nil, []string{"PATH=" + path}
	for _, variable := range p.serve.Env {
		f.Env = append(f.Env, variable.Name+"="+variable.Value)
	}
	var args []string
	for _, arg := range p.serve.Args {
		if dir, ok := strings.CutPrefix(arg, "--workspace="); ok {
			f.Workspaces = append(f.Workspaces, dir)
		} else {
			args = append(args, arg)
		}
	}
	if !slices.Equal(trust.TrustedFolders, f.Workspaces) {
		t.Errorf("the example trusts %v, and works in %v", trust.TrustedFolders, f.Workspaces)
	}
	f.Boot(append(args, "--hostname=127.0.0.1")...)
}

func awaitReload(f *rig.Fleet, change func()) {
	f.T.Helper()
	before := f.Worker("ops").PID
	change()
	f.AwaitWorker("a new worker for ops", func(w api.Worker) bool { return w.PID != before && slices.Contains(w.Channels, "ops") })
}
