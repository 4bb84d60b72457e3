//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/test/scripted"
)

func TestAuditAndUsageCoverAllWorkspaces(t *testing.T) {
	f := newFleet(t)
	person := f.Telegram("ops", map[string]any{"cwd": f.AddWorkspace("side")}).Person(1)
	p := start(t, f)
	person.Press(person.Ask("@@usage(1000)"+scripted.Do("ask", "echo "+hostile), "asks permission"), "Deny")
	person.Sees("denied")
	p.say("@@usage(200)@@ask(make%20release)")
	p.click(".open button.primary", "Allow")
	p.see(".log .agent p", "allowed")

	p.visit("Audit")
	p.until(matches(".row", hostile) + ".some(e => e.querySelector('.badge')?.innerText === 'denied' && e.innerText.includes('decided by'))")
	p.see(".row", "make release")
	p.wantCount("#hostile", "", 0)
	p.screenshot("audit")
	p.fill("[name=search]", "release")
	p.seeNo(".row", "echo")
	p.see(".row", "make release")

	p.visit("Usage")
	p.see(".figure", "1.2K")
	p.see(".totals tr", person.User.Name)
	p.until("document.querySelectorAll('.chart rect').length === 30 && document.querySelector('.chart .used:last-child')?.textContent.includes('2 turns, 3.6K tokens')")
	p.screenshot("usage")
	p.choose("[name=days]", "7")
	p.until("document.querySelectorAll('.chart rect').length === 7")
}

func TestAuditPagesBack(t *testing.T) {
	f := newFleet(t)
	p := start(t, f)
	for i := range 105 {
		f.HTTP(http.MethodPost, "/chat/web/messages", fmt.Sprintf(`{"id":"m%d","text":"/remember note-%03[1]d"}`, i))
	}
	p.visit("Audit")
	p.see(".row", "note-104")
	p.wantCount(".row", "", 100)
	p.click("button", "Show older")
	p.see(".row", "note-000")
	p.wantCount(".row", "", 105)
	p.wantCount("button", "Show older", 0)
}

func TestAuditTellsAGrantFromAnAnswer(t *testing.T) {
	p := start(t, newFleet(t))
	p.say("/grants add make *")
	p.see(".log .agent", "make")
	p.say("@@ask(make%20release)")
	p.see(".log .agent p", "allowed")
	p.visit("Audit")
	p.see(".row", "make release")
	if text := eval[string](p, matches(".row", "make release")+"[0].innerText"); strings.Contains(text, "decided by") || !strings.Contains(text, "by the grant make *") {
		t.Errorf("a command that nobody was asked about reads %q", text)
	}
}
