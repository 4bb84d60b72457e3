package permission

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/render"
)

const (
	diffFile = "changes.diff"
	// cardDiff is the most of a diff that a card shows, and chatDiff the most that goes as
	// messages where no file can be sent. Both are in bytes.
	cardDiff = 3 << 10
	chatDiff = 16 << 10
	// cardFrame is the room that a card keeps for its headline, source and footer.
	cardFrame = 600
)

// body is what a request is about, laid out for a platform.
type body struct {
	// lead is Markdown that is too long for the card, and goes before it.
	lead string
	// text is the card's.
	text string
	// file is the whole diff, if the card has only its beginning.
	file string
}

// body cuts nothing without saying so. It gives the same layout for the same request.
func (c cards) body(asked *agentpb.Interaction, maxUpload int64) body {
	if q := asked.GetQuestion(); q != nil {
		return c.fit(c.questionText(q), asked)
	}
	if plan := asked.GetPlan(); plan != "" {
		return c.fit(plan, asked)
	}
	about, diff := c.about(asked), unified(asked.GetChanges())
	if diff == "" {
		return c.fit(about, asked)
	}
	if len(diff) <= cardDiff || c.outbox.Capabilities().Format.Markup == chat.WebHTML { // The web chat is made for long diffs.
		if b := c.fit(prompttext.Paragraphs(about, render.Diff(diff)), asked); b.lead == "" {
			return b
		}
	}
	if int64(len(diff)) > maxUpload {
		shown, note := prompttext.FirstLines(diff, chatDiff), ""
		if shown != diff {
			note = c.T("The other %d lines of the diff are not shown, since I cannot send it as a file here.", strings.Count(diff[len(shown):], "\n"))
		}
		return c.fit(prompttext.Paragraphs(about, render.Diff(shown), note), asked)
	}
	note := c.T("The file %s has all %d lines of the diff.", render.Span(diffFile), strings.Count(diff, "\n"))
	for size := cardDiff; size >= cardDiff/8; size /= 2 {
		if b := c.fit(prompttext.Paragraphs(about, render.Diff(prompttext.FirstLines(diff, size)), note), asked); b.lead == "" {
			return body{text: b.text, file: diff}
		}
	}
	b := c.fit(prompttext.Paragraphs(about, note), asked)
	b.file = diff
	return b
}

func (c cards) fit(text string, asked *agentpb.Interaction) body {
	if c.outbox.Fits(outbox.Message{Text: text, Footer: strings.Repeat("x", cardFrame)}) {
		return body{text: text}
	}
	return body{lead: text, text: prompttext.Paragraphs(render.Span(summary(asked)), c.T("All of it is shown above."))}
}

// about shows exactly what a permission would allow, but for the diff.
func (c cards) about(asked *agentpb.Interaction) string {
	title, detail := asked.GetTitle(), cmp.Or(asked.GetDetail(), asked.GetTitle())
	var files []string
	changed := map[string]bool{}
	for _, change := range asked.GetChanges() {
		files, changed[change.GetPath()] = append(files, c.change(change)), true
	}
	runs := asked.GetTool().GetKind() == "execute"
	if len(files) > 0 && !runs {
		if !unknown(asked.GetChanges()[0]) {
			title = ""
		}
		detail = strings.Join(slices.DeleteFunc(strings.Split(detail, "\n"), func(line string) bool { return changed[line] }), "\n")
	}
	// Of a call that is no command, only the title may say what it does to the file.
	if runs && strings.Contains(title, detail) || strings.HasPrefix(detail, title) {
		title = ""
	}
	if detail != "" {
		detail = render.Code(reveal(detail))
	}
	return prompttext.Paragraphs(render.Escape(prompttext.OneLine(reveal(title), 120)), strings.Join(slices.Compact(files), "\n"), detail)
}

// unknown reports whether nothing is known of a change but its file.
func unknown(change *agentpb.Change) bool {
	return change.GetTruncated() && change.GetDiff() == "" && change.GetKind() == agentpb.ChangeKind_CHANGE_KIND_MODIFY
}

func (c cards) change(change *agentpb.Change) (line string) {
	if unknown(change) {
		return c.T("Changes or deletes %s. There is no diff to show.", render.Span(reveal(change.GetPath())))
	}
	switch path := render.Span(reveal(change.GetPath())); change.GetKind() {
	case agentpb.ChangeKind_CHANGE_KIND_CREATE:
		line = c.T("Creates %s.", path)
	case agentpb.ChangeKind_CHANGE_KIND_DELETE:
		line = c.T("Deletes %s.", path)
	case agentpb.ChangeKind_CHANGE_KIND_OVERWRITE:
		line = c.T("Replaces all that is in %s.", path)
	default:
		line = c.T("Changes %s.", path)
	}
	switch {
	case change.GetHidden():
		line += " " + c.T("The file may hold settings or secrets, so its content is not shown.")
	case change.GetTruncated():
		line += " " + c.T("Its diff is too large, and is cut off.")
	}
	return line
}

// unified joins the changes into one diff.
func unified(changes []*agentpb.Change) string {
	var diff strings.Builder
	for _, change := range changes {
		if change.GetDiff() == "" {
			continue
		}
		path := strings.ReplaceAll(change.GetPath(), "\n", `\n`)
		before, after := path, path
		switch change.GetKind() {
		case agentpb.ChangeKind_CHANGE_KIND_CREATE:
			before = "/dev/null"
		case agentpb.ChangeKind_CHANGE_KIND_DELETE:
			after = "/dev/null"
		default:
		}
		hunks := strings.TrimSuffix(strings.ReplaceAll(change.GetDiff(), "\r\n", "\n"), "\n")
		diff.WriteString(reveal("--- " + before + "\n+++ " + after + "\n" + hunks + "\n"))
	}
	return diff.String()
}
