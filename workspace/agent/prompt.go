package agent

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// MaxPromptImages bounds the bytes of the images in one prompt. Further ones reach
// the agent as links to their files.
const MaxPromptImages = 20 << 20

// promptBlocks turns a chat's prompt into content for an agent.
func promptBlocks(text string, images []*agentpb.Image, can acp.Capabilities) json.RawMessage {
	var blocks []acp.Block
	if text != "" {
		blocks = append(blocks, acp.Text(text))
	}
	room := int64(MaxPromptImages)
	for _, image := range images {
		path, kind, taken := image.GetPath(), "image", can.Prompt.Image
		if strings.HasPrefix(image.GetMime(), "audio/") {
			kind, taken = "audio", can.Prompt.Audio
		}
		if info, err := os.Stat(path); taken && err == nil && info.Mode().IsRegular() && info.Size() <= room {
			if data, err := os.ReadFile(path); err == nil && len(data) > 0 {
				room -= int64(len(data))
				blocks = append(blocks, acp.Block{Type: kind, Mime: image.GetMime(), Data: data})
				continue
			}
		}
		link := url.URL{Scheme: "file", Path: path}
		blocks = append(blocks, acp.Block{Type: "resource_link", Mime: image.GetMime(), URI: link.String(), Name: filepath.Base(path)})
	}
	return acp.Blocks(blocks...)
}
