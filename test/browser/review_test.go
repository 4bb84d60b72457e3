//go:build browser

package browser

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chanfleet/chanfleet/test/rig"
	"github.com/chanfleet/chanfleet/test/scripted"
)

// directive is one whose argument is JSON.
func directive(name string, argument rig.Keys) string {
	encoded, err := json.Marshal(argument)
	if err != nil {
		panic(err)
	}
	return scripted.Do(name, string(encoded))
}

func todos(statuses ...string) string {
	var entries []rig.Keys
	for i, text := range []string{"Find where the cent is lost", "Round once, at the end", "Run the checkout tests"} {
		entries = append(entries, rig.Keys{"content": text, "status": statuses[i], "priority": "medium"})
	}
	return directive("update", rig.Keys{"sessionUpdate": "plan", "entries": entries})
}

func step(title, status, output string) string {
	return directive("update", rig.Keys{
		"sessionUpdate": "tool_call", "toolCallId": title, "title": title, "kind": "execute", "status": status,
		"content": []rig.Keys{{"type": "content", "content": rig.Keys{"type": "text", "text": output}}},
	})
}

func edit(path, before, after string) string {
	return directive("call", rig.Keys{
		"toolCallId": "edit", "title": "Edit " + filepath.Base(path), "kind": "edit", "locations": []rig.Keys{{"path": path}},
		"content": []rig.Keys{{"type": "diff", "path": path, "oldText": before, "newText": after}},
	})
}

func gitInit(f *rig.Fleet, dir string) { f.Must(exec.Command("git", "init", "-q", dir).Run()) }

func TestTheSelectedTaskShowsAlone(t *testing.T) {
	f := newFleet(t)
	f.Channels["web"]["multiSession"] = true
	p := start(t, f)
	p.say("@@say(early)")
	p.see(".log .agent", "early")
	p.say("/session new docs")
	p.see(".chat-head", "docs")
	p.seeNo(".message", "early")
}

func TestEachTaskAndSessionHasItsOwnTranscript(t *testing.T) {
	f := newFleet(t)
	f.Channels["web"]["multiSession"] = true
	p := start(t, f)
	p.say("yesterday @@say(early)")
	p.see(".log .agent", "early")
	p.click(".threads button", "New task")
	p.fill("[name=task]", "docs")
	p.click("dialog button", "Start")
	p.see(".chat-head h1", "docs")
	p.say("@@wait(gate)@@ask(spellcheck)")
	p.see(".thread", "working")
	p.wantCount(".message", "early", 0)

	p.click(".thread", "default")
	p.see(".log .agent", "early")
	f.Agent.Open("gate")
	p.see(".thread:not([aria-current])", "waits for you")
	p.wantCount(".message", "spellcheck", 0)
	p.click(".threads button", "New session")
	p.see(".earlier .thread", "yesterday")
	p.seeNo(".message", "early")
	p.say("today @@count")
	p.see(".log .agent p", "1")
	p.screenshot("tasks")

	p.do(chromedp.Reload())
	p.click(".earlier .thread", "yesterday")
	p.see(".log .agent", "early")
	p.click("button", "Continue it")
	p.see(".earlier .thread", "today")
	p.say("again @@count")
	if first, again := f.Agent.Await("yesterday"), f.Agent.Await("again"); first.Session != again.Session {
		t.Errorf("the session %s went on as %s", first.Session, again.Session)
	}
	p.see(".log .agent", "early")

	p.click(".thread", "docs")
	p.click(".open button", "Deny")
	p.see(".log .agent", "denied")
	p.say("@@wait(later)@@say(finished)")
	p.see(".thread", "working")
	p.click(".thread", "default")
	p.see(".log .agent", "early")
	f.Agent.Open("later")
	p.see(".thread:not([aria-current])", "unread")

	// A side question has a session of its own, and still shows where it was asked.
	p.say("/btw @@tool(look)@@say(aside)")
	p.see(".log .steps", "1 step")
	p.see(".log .agent", "aside")
	p.wantCount(".earlier .thread", "", 1)
}

func TestThePracticeAgentShowsItAll(t *testing.T) {
	f := newFleet(t)
	f.Settings["agent"] = "practice"
	f.Must(os.WriteFile(filepath.Join(f.Workspaces[0], "notes.txt"), nil, 0o600))
	p := start(t, f)
	p.click(".empty button", "What can you do?")
	p.see(".log .agent strong", "practice agent")
	p.say("files")
	p.click(".open button.primary", "Allow")
	p.see(".log .agent pre", "notes.txt")
	p.say("question")
	p.click(".question button", "Send answer")
	p.see(".toast", "Choose an answer first")
	p.click(".question label", "")
	p.click(".question button", "Send answer")
	p.see(".log .request strong", "Answered")
	p.wantCount(".toast", "", 0)
	p.screenshot("practice")
}

func TestChangesShowFileByFileAndAreUndone(t *testing.T) {
	f := newFleet(t)
	gitInit(f, f.Workspaces[0])
	notes := filepath.Join(f.Workspaces[0], "notes.txt")
	f.Must(os.WriteFile(notes, []byte("kept\n-- old\n"), 0o600))
	p := start(t, f)
	p.say(scripted.Do("write", "notes.txt=kept\n++ new\n") + scripted.Do("write", "page.html="+hostile+"\n") + "@@say(done)")
	p.click(".log button", "Diff")
	p.see(".diff summary", "page.html")
	p.wantCount(".diff details", "", 2)
	p.see(".diff .removed", "-- old") // With its sign, it looks like a file's header.
	p.see(".diff .added", hostile)
	p.screenshot("changes")
	p.click(".log button", "Undo")
	p.see(".log button", "Redo")
	if text, _ := os.ReadFile(notes); string(text) != "kept\n-- old\n" {
		t.Errorf("after Undo the file holds %q", text)
	}

	p.say(scripted.Do("write", "long.txt="+strings.Repeat("a line of a diff that comes as a file\n", 400)) + "@@say(again)")
	p.see(".log .agent", "+400")
	p.click(".log button", "Diff")
	p.see(".attached-diff summary", "long.txt")
}

// This test's pictures make the one in the manual.
func TestReviewingWorkOnALaptopAndAPhone(t *testing.T) {
	const (
		before = "package checkout\n\nfunc Total(cart Cart) Money {\n\tvar sum Money\n\tfor _, line := range cart.Lines {\n\t\tsum += line.Price.Round(2)\n\t}\n\treturn sum\n}\n"
		after  = "package checkout\n\nfunc Total(cart Cart) Money {\n\tvar sum Money\n\tfor _, line := range cart.Lines {\n\t\tsum += line.Price\n\t}\n\treturn sum.Round(2)\n}\n"
		failed = "--- FAIL: TestTotal\n    3 × 3.333 = 9.99, want 10.00"
	)
	f := newFleet(t)
	shop := f.AddWorkspace("shop")
	gitInit(f, shop)
	file := filepath.Join(shop, "total.go")
	f.Must(os.WriteFile(file, []byte(before), 0o600))
	f.Channels["web"]["cwd"], f.Channels["web"]["multiSession"] = shop, true
	// A briefing comes once in each session, so the messages can be ordinary words.
	f.Channels["web"]["instructions"] = step("go test ./checkout/...", "failed", failed) + step("grep -n Round total.go", "completed", "6: sum += line.Price.Round(2)") +
		todos("completed", "in_progress", "pending") + edit(file, before, after) + scripted.Do("write", "total.go="+after) +
		step("go test ./...", "completed", "ok  shop/checkout") + todos("completed", "completed", "completed") +
		scripted.Do("say", "`Total` rounded **each line** before it added them, so three items lost a cent. It now rounds once, and the tests pass.")
	p := start(t, f)
	p.scheme("light")
	p.say("/session new release-notes")
	p.see(".chat-head h1", "release-notes")
	p.say("Draft the notes for 2.4")
	p.see(".open", "")
	p.say("/session new rounding")
	p.see(".chat-head h1", "rounding")
	p.say("The checkout test fails. Can you fix it?")
	p.see(".open .removed", "line.Price.Round(2)")
	p.see(".open .added", "return sum.Round(2)")
	p.see(".todos [data-status=in_progress]", "Round once")
	p.aim(".open button", "Deny")
	p.screenshot("review-laptop")
	p.do(chromedp.EmulateViewport(390, 844, chromedp.EmulateScale(2), chromedp.EmulateTouch))
	p.until("document.activeElement.blur() ?? true")
	p.aim(".open button", "Deny")
	p.screenshot("phone-request")

	p.click(".open button.primary", "Allow")
	p.see(".log .agent", "lost a cent")
	p.do(chromedp.Reload())
	p.see(".log .steps", "1 failed")
	p.wantCount(".steps pre", "", 0)
	p.see(".log .request .removed", "line.Price.Round(2)")
	p.aim(".log button", "Undo")
	p.screenshot("phone-answer")
	p.click(".steps > summary", "")
	p.click(".step", "go test ./checkout/...")
	p.see(".steps pre", "want 10.00")
	p.screenshot("phone-steps")
	p.click("button", "Tasks and sessions")
	p.see(".thread[aria-current]", "rounding")
	p.screenshot("phone-tasks")
	p.sideBySide("console", "phone-request", "phone-answer", "phone-tasks")
}
