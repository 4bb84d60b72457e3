//go:build browser

package browser

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chanfleet/chanfleet/test/rig"
)

// startPairing shows the request of a stranger, whose name is markup.
func startPairing(t *testing.T) (*rig.Fleet, *rig.Bot, *page) {
	f := newFleet(t)
	bot := f.Telegram("ops", rig.Keys{"senderPolicy": "pairing"})
	stranger := bot.Person(1)
	stranger.User.Name = `<img id=hostile src=x>`
	p := start(t, f)
	stranger.Say("hello")
	p.see("nav a[href$=pairing] .count", "1")
	p.visit("Pairing")
	p.see(".row", "img id=hostile src=x")
	stranger.Sees(eval[string](p, "document.querySelector('.pairing-code').innerText"))
	return f, bot, p
}

func TestAPairedUserKeepsTheirName(t *testing.T) {
	_, bot, p := startPairing(t)
	p.screenshot("pairing")
	p.click("button", "Approve")
	p.until(matches(".row", "Paired user") + ".some(e => e.innerText.includes('img id=hostile'))")
	p.wantCount("#hostile", "", 0)
	bot.Person(1).Ask("@@say(welcome)", "welcome")
}

func TestADoubleClickAdmitsOneStranger(t *testing.T) {
	_, bot, p := startPairing(t)
	code := eval[string](p, "document.querySelector('.pairing-code').innerText")
	bot.Person(2).Say("me too")
	p.see("nav a[href$=pairing] .count", "2")
	approve := p.aim("button", "Approve "+code)
	p.clickAt(approve, 1)
	p.see(".row", "Paired user")
	p.clickAt(approve, 2)
	p.aim("button", "Approve") // The other still waits.
	p.click("button", "Deny")
	p.see(".card-note", "Nobody is waiting")
	p.wantCount(".row", "Paired user", 1)
}

func TestRevokeSaysIfSomeoneIsStillLetIn(t *testing.T) {
	f, bot, p := startPairing(t)
	p.click("button", "Approve")
	p.see(".row", "Paired user")
	f.Channels["ops"]["allowedUsers"] = []string{string(bot.User(1).ID)}
	f.Reload()
	p.do(chromedp.Reload())
	p.click("button", "Revoke")
	p.see(".toast", "still let in by allowedUsers")
	p.seeNo(".row", "")
}

func TestRevokeSaysThatAnOperatorIsStillLetIn(t *testing.T) {
	f, bot, p := startPairing(t)
	p.click("button", "Approve")
	p.see(".row", "Paired user")
	f.Channels["ops"]["operators"] = []string{string(bot.User(1).ID)}
	f.Reload()
	p.do(chromedp.Reload())
	p.click("button", "Revoke")
	p.see(".toast", "still let in by operators")
	bot.Person(1).Ask("@@say(still in)", "still in")
}
