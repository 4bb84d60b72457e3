package agent

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
	"github.com/chanfleet/chanfleet/workspace/git/checkpoint"
)

// maxOpenTools bounds the unfinished calls that a turn remembers.
const maxOpenTools = 1024

// How much of a tool's output, and of a retry's cause, an event has.
const (
	maxToolOutput = 8 << 10
	maxCause      = 200
)

// parser turns one turn's updates into the log's events.
type parser struct {
	secrets *redact.Set
	policy  interaction.Policy
	// failed is the mark by which the agent said that its model failed, if it did.
	failed acp.MarkKind
	tools  map[string]acp.Tool // the calls that have not finished
	usage  agentpb.Usage
	// checkpoint hears of the calls that may change files. It can be nil.
	checkpoint *checkpoint.Turn
	// message is the ID of the latest message that had one, and newMessage says that
	// the next text starts another.
	message    string
	newMessage bool
}

// parse returns nil for an update that no feature shows.
func (p *parser) parse(u acp.Update) *agentpb.Event {
	switch mark := u.Mark; mark.Kind {
	case acp.MarkRetry:
		retry := &agentpb.Retry{Cause: p.secrets.Bounded(mark.Cause, maxCause), Attempt: int32(mark.Attempt), Attempts: int32(mark.Attempts)}
		return &agentpb.Event{Kind: &agentpb.Event_Retry{Retry: retry}}
	case acp.MarkFailed, acp.MarkErrorText:
		p.failed, p.newMessage = mark.Kind, true
	default:
	}
	switch u.Kind {
	case acp.UpdateMessage:
		return p.content(u)
	case acp.UpdateTool, acp.UpdateToolChange:
		return p.tool(u)
	case acp.UpdatePlan:
		plan := &agentpb.Plan{}
		_ = json.Unmarshal([]byte(u.Raw), plan) // The fields have the protocol's names; odd ones stay empty.
		return &agentpb.Event{Kind: &agentpb.Event_Plan{Plan: plan}}
	case acp.UpdateUsage:
		p.usage.ContextUsed, p.usage.ContextSize = gjson.Get(u.Raw, "used").Int(), gjson.Get(u.Raw, "size").Int()
		if cost := gjson.Get(u.Raw, "cost"); cost.IsObject() {
			p.usage.SessionCost, p.usage.Currency = cost.Get("amount").Float(), strings.ToValidUTF8(cost.Get("currency").String(), "")
		}
		return &agentpb.Event{Kind: &agentpb.Event_Usage{Usage: proto.CloneOf(&p.usage)}}
	}
	return nil
}

func (p *parser) tool(u acp.Update) *agentpb.Event {
	change := acp.ParseTool(u.Raw)
	before, known := p.tools[change.ID]
	call := p.noteTool(change)
	begins := u.Kind == acp.UpdateTool && !preset.FromSubagent(u)
	p.newMessage = p.newMessage || begins
	if known && call.Title == before.Title && call.Status == before.Status {
		return nil
	}
	tool := interaction.ToolEvent(call)
	if tool.Begins = begins; call.Finished() {
		tool.Output = p.output(call, acp.ToolOutput(u.Raw))
	}
	return &agentpb.Event{Kind: &agentpb.Event_Tool{Tool: tool}}
}

// output is what a chat may see of a call's.
func (p *parser) output(call acp.Tool, text string) string {
	if text == "" || p.policy.Hides(call.Paths, text) {
		return ""
	}
	// It is masked before it is cut, since half a secret would not be recognised.
	return ending(p.secrets.String(text), maxToolOutput)
}

// ending returns a copy of at most the last size bytes of text, and marks a cut.
func ending(text string, size int) string {
	if len(text) <= size {
		return strings.Clone(text)
	}
	return "…" + strings.ToValidUTF8(text[len(text)-size:], "")
}

func (p *parser) content(u acp.Update) *agentpb.Event {
	tokens := preset.Tokens(u)
	p.usage.InputTokens += tokens.Input
	p.usage.OutputTokens += tokens.Output
	switch content := u.Content(); {
	case preset.FromSubagent(u):
	case content.Text != "" && content.Type == "resource":
		p.newMessage = true
		return p.text(markdownLink(content)+"\n"+codeBlock(content.Text), true)
	case content.Text != "" && u.Mark.Kind == acp.MarkWhole:
		p.newMessage = true
		return p.text(content.Text, true)
	case content.Text != "":
		if p.failed == acp.MarkErrorText && u.Mark.Kind == acp.Unmarked {
			p.failed = acp.Unmarked // It went on, so those were the model's own words.
		}
		if id := u.MessageID(); id != "" && id != p.message {
			p.message, p.newMessage = id, true
		}
		return p.text(content.Text, false)
	case len(content.Data) == 0 && isRemote(content.URI):
		p.newMessage = true
		return p.text(markdownLink(content), true)
	case content.URI != "" || len(content.Data) > 0:
		return &agentpb.Event{Kind: &agentpb.Event_Output{Output: &agentpb.Output{Uri: content.URI, Mime: content.Mime, Data: content.Data}}}
	}
	return nil
}

func (p *parser) text(text string, endsMessage bool) *agentpb.Event {
	event := &agentpb.Event{Kind: &agentpb.Event_Text{Text: &agentpb.Text{Text: text, NewMessage: p.newMessage}}}
	p.newMessage = endsMessage
	return event
}

// noteTool returns all that is known of a call, after a change to it.
func (p *parser) noteTool(change acp.Tool) acp.Tool {
	before, known := p.tools[change.ID]
	call := before.Merge(change)
	if mayChangeFiles(call.Kind) {
		p.checkpoint.UsedTool()
	}
	switch {
	case call.Finished():
		delete(p.tools, call.ID)
	case call.ID != "" && (known || len(p.tools) < maxOpenTools):
		if p.tools == nil {
			p.tools = map[string]acp.Tool{}
		}
		p.tools[call.ID] = call
	}
	return call
}

// isRemote is true of a link that is not to a file of this machine.
func isRemote(uri string) bool {
	parsed, err := url.Parse(uri)
	return err != nil || parsed.Host != "" || parsed.Scheme != "" && parsed.Scheme != "file"
}

func markdownLink(link acp.Block) string {
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "<", `\<`, ">", `\>`, "`", "\\`", "*", `\*`, "_", `\_`, "\n", " ").Replace
	return "[" + escape(cmp.Or(link.Name, link.URI)) + "](<" + escape(link.URI) + ">)"
}

// codeBlock keeps a file's text from being read as Markdown.
func codeBlock(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}
