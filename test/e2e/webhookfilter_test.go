package e2e_test

import (
	"net/http"
	"testing"

	"github.com/chanfleet/chanfleet/test/rig"
)

func TestGreenRunCostsNoTurn(t *testing.T) {
	f, bot := prepare(t, nil)
	f.Hide(hookSecret)
	f.Channels["bot"]["webhooks"] = rig.Keys{"sources": rig.Keys{"ci": rig.Keys{
		"secret": hookSecret, "events": []string{"pipeline"}, "outcomes": []string{"failure"},
		"targets": rig.Keys{"ops": rig.Keys{"chatId": bot.Group(1).Chat, "isGroup": true}},
	}}}
	f.Start()
	pipeline := func(outcome string) int {
		status, _ := f.HTTP(http.MethodPost, "/channels/bot/webhooks/ci", `{"object_kind":"pipeline","object_attributes":{"status":"`+outcome+`"}}`,
			"Authorization", "", "X-Gitlab-Event", "Pipeline Hook", "X-Gitlab-Token", hookSecret)
		return status
	}
	equal(t, "a green run", pipeline("success"), http.StatusOK)
	equal(t, "a red run", pipeline("failed"), http.StatusAccepted)
	f.Agent.Await("pipeline with failed")
	ran(f, "", 1)
}
