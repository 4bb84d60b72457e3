package hook

import "testing"

func TestFiltersLetThroughOnlyWhatIsListed(t *testing.T) {
	filtered := source("a")
	filtered.Events, filtered.Outcomes = []string{"workflow_run", "issues.opened", "pipeline", "ci"}, []string{"failure"}
	run := func(fields string) delivery {
		return gitHub("workflow_run", `{"action":"x","workflow_run":{`+fields+`}}`)
	}
	pipeline := func(status string) delivery {
		return gitLab(`{"object_kind":"pipeline","object_attributes":{"status":"` + status + `"}}`)
	}
	own := func(outcome string) delivery {
		return plain(`{"eventType":"ci","targetRef":"a","title":"t","payload":{"outcome":"` + outcome + `"}}`)
	}
	for name, c := range map[string]struct {
		delivery
		wanted bool
	}{
		"a red run":                {run(`"status":"completed","conclusion":"failure"`), true},
		"a run that timed out":     {run(`"status":"completed","conclusion":"timed_out"`), true},
		"a green run":              {run(`"status":"completed","conclusion":"success"`), false},
		"a run that has begun":     {run(`"status":"in_progress","conclusion":null`), false},
		"a red pipeline":           {pipeline("failed"), true},
		"a running pipeline":       {pipeline("running"), false},
		"a red run, plainly":       {own("FAILURE"), true},
		"a green run, plainly":     {own("success"), false},
		"an event of no outcome":   {gitHub("issues", issue), true},
		"another action":           {gitHub("issues", `{"action":"closed"}`), false},
		"a kind that begins alike": {gitHub("workflow_run_log", `{}`), false},
	} {
		if task, err := c.to(filtered); err != nil || task.Ignored == c.wanted {
			t.Errorf("%s: ignored %v, error %v", name, task.Ignored, err)
		}
	}
}
