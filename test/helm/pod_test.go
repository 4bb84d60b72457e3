//go:build helm

package helm

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

// podSpec has the fields that a kubelet would act on.
type podSpec struct {
	InitContainers, Containers []struct {
		Command, Args                               []string
		Env                                         []struct{ Name, Value string }
		VolumeMounts                                []struct{ Name, MountPath string }
		StartupProbe, ReadinessProbe, LivenessProbe struct{ HTTPGet struct{ Path string } }
	}
	Volumes []struct {
		Name      string
		ConfigMap *struct{ Name string }
		Secret    *struct{ SecretName string }
	}
}

// pod stands in for the kubelet and the image, with the pod's paths in a scratch folder.
type pod struct {
	*rig.Fleet
	t       *testing.T
	cluster *cluster
	spec    podSpec
	paths   *strings.Replacer
	// agentDir holds `qwen`, which is the scripted agent.
	agentDir string
	swaps    int
}

func newPod(t *testing.T) *pod {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	p := &pod{Fleet: rig.New(t), t: t, agentDir: t.TempDir(), paths: strings.NewReplacer("/data", root+"/data", "/etc/chanfleet", root+"/etc")}
	agent := p.Agent.Config()
	must(t, os.Chmod(write(t, p.agentDir+"/qwen", fmt.Sprintf("#!/bin/sh\nexec '%s' '%s'\n", agent.Command, strings.Join(agent.Args, "' '"))), 0o700))
	return p
}

// start runs the pod that the controller made, once it is there.
func (p *pod) start(c *cluster, name string) {
	var object struct{ Spec json.RawMessage }
	c.get("pods/"+name, &object)
	must(p.t, json.Unmarshal([]byte(p.paths.Replace(string(object.Spec))), &p.spec))
	p.cluster = c
	p.mount()
	prepare, serve := p.spec.InitContainers[0].Command, p.spec.Containers[0]
	for range 2 { // A restarted pod finds its volume as it was left.
		if said, err := exec.Command(prepare[0], prepare[1:]...).CombinedOutput(); err != nil {
			p.t.Fatalf("the init container ended with %v:\n%s", err, said)
		}
	}
	p.Workspaces, p.Env = nil, []string{"PATH=" + p.agentDir + ":" + os.Getenv("PATH")}
	for _, variable := range serve.Env {
		p.Env = append(p.Env, variable.Name+"="+variable.Value)
	}
	var args []string
	for _, arg := range serve.Args {
		if dir, ok := strings.CutPrefix(arg, "--workspace="); ok {
			p.Workspaces = append(p.Workspaces, dir)
		} else {
			args = append(args, arg)
		}
	}
	p.Boot(append(args, "--hostname=127.0.0.1")...)
	for _, path := range []string{serve.StartupProbe.HTTPGet.Path, serve.ReadinessProbe.HTTPGet.Path, serve.LivenessProbe.HTTPGet.Path} {
		if status, _ := p.HTTP("GET", path, "", "Authorization", ""); status != http.StatusOK || path == "" {
			p.t.Errorf("the probe %q got %d", path, status)
		}
	}
	if strings.Contains(p.Log(), "settings.json") {
		p.t.Error("the settings drew a warning")
	}
}

// mount brings the ConfigMap and the Secret up to date with the API server.
func (p *pod) mount() {
	p.swaps++
	for _, volume := range p.spec.Volumes {
		var text struct{ Data map[string]string }
		switch {
		case volume.ConfigMap != nil:
			p.cluster.get("configmaps/"+volume.ConfigMap.Name, &text)
		case volume.Secret != nil:
			var secret struct{ Data map[string][]byte }
			p.cluster.get("secrets/"+volume.Secret.SecretName, &secret)
			text.Data = map[string]string{}
			for name, content := range secret.Data {
				text.Data[name] = string(content)
			}
		}
		for _, mount := range p.spec.Containers[0].VolumeMounts {
			if mount.Name == volume.Name && text.Data != nil {
				p.publish(mount.MountPath, text.Data)
			}
		}
	}
}

// publish does as the kubelet: each name links into "..data", which is a link that
// a rename turns to a new folder. The old folder is then removed.
func (p *pod) publish(dir string, files map[string]string) {
	folder := fmt.Sprint("..v", p.swaps)
	for name, text := range files {
		write(p.t, filepath.Join(dir, folder, name), p.paths.Replace(text))
		if p.swaps == 1 {
			must(p.t, os.Symlink("..data/"+name, filepath.Join(dir, name)))
		}
	}
	must(p.t, os.Symlink(folder, dir+"/..data_tmp"))
	must(p.t, os.Rename(dir+"/..data_tmp", dir+"/..data"))
	must(p.t, os.RemoveAll(fmt.Sprint(dir, "/..v", p.swaps-1)))
}
