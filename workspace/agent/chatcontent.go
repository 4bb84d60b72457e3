package agent

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/transcript"
)

const (
	// MaxPromptImages bounds the bytes of the images in one prompt. Further ones
	// reach the agent as links to their files.
	MaxPromptImages = 20 << 20

	maxTitle = 500
)

// promptBlocks turns a chat's prompt into content for an agent.
func promptBlocks(text string, images []*agentpb.Image, can acp.Capabilities) json.RawMessage {
	var blocks []acp.Block
	if text != "" {
		blocks = append(blocks, acp.Text(text))
	}
	room := int64(MaxPromptImages)
	for _, image := range images {
		path := image.GetPath()
		if info, err := os.Stat(path); can.Prompt.Image && err == nil && info.Mode().IsRegular() && info.Size() <= room {
			if data, err := os.ReadFile(path); err == nil && len(data) > 0 {
				room -= int64(len(data))
				blocks = append(blocks, acp.Block{Type: "image", Mime: image.GetMime(), Data: data})
				continue
			}
		}
		link := url.URL{Scheme: "file", Path: path}
		blocks = append(blocks, acp.Block{Type: "resource_link", Mime: image.GetMime(), URI: link.String(), Name: filepath.Base(path)})
	}
	return acp.Blocks(blocks...)
}

// chatRecorder writes a turn down in the terms of a worker.
type chatRecorder struct {
	transcript *transcript.Transcript
	secrets    *redact.Set
}

func (r chatRecorder) update(u acp.Update) {
	if u.Kind != acp.UpdateMessage {
		return
	}
	switch content := u.Content(); {
	case u.Cut:
		r.transcript.Truncate()
	case content.Text != "":
		r.transcript.Message(u.MessageID())
		r.transcript.Text(content.Text)
	case len(content.Data) == 0 && isRemote(content.URI):
		r.transcript.Paragraph()
		r.transcript.Text(markdownLink(content))
		r.transcript.Paragraph()
	case content.URI != "" || len(content.Data) > 0:
		r.transcript.Output(&agentpb.Output{Uri: content.URI, Mime: content.Mime, Data: content.Data})
	}
}

func (r chatRecorder) tool(call acp.Tool, first bool) {
	if first {
		r.transcript.Paragraph()
	}
	r.transcript.Tool(&agentpb.Tool{Id: r.short(call.ID), Title: r.short(call.Title), Kind: r.short(call.Kind), Status: r.short(call.Status)})
}

func (r chatRecorder) Asked(request interaction.Request) {
	r.transcript.Asked(&agentpb.Permission{
		Id: request.ID, Title: r.short(request.Tool.Title), Kind: r.short(request.Tool.Kind), Detail: r.secrets.String(request.Detail),
	})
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

func (r chatRecorder) Settled(request interaction.Request, s interaction.Settlement) {
	r.transcript.Paragraph() // Some agents announce a call only by asking for it.
	r.transcript.Settled(&agentpb.Settled{Id: request.ID, Title: r.short(request.Tool.Title), Allowed: s.Option.Allows(), By: s.By})
}

func (r chatRecorder) cancelling() {}

func (r chatRecorder) end(result *agentpb.Result) { r.transcript.End(result) }

func (r chatRecorder) short(text string) string { return r.secrets.Bounded(text, maxTitle) }
