package preset

import "testing"

// The calls that pass are as Claude 0.117, Qwen 0.24 and Gemini 0.72 sent them.
func TestChatToolsAreKnownByNameAndNotByTitle(t *testing.T) {
	for call, want := range map[string]bool{
		`{"title":"chanfleet: send_file","_meta":{"claudeCode":{"toolName":"mcp__chanfleet__send_file"}}}`:                  true,
		`{"title":"{\"path\":\"a\"}","_meta":{"toolName":"mcp__chanfleet__send_file"}}`:                                     true,
		`{"title":"send_file(path: a)","_meta":{"gemini-cli":{"mcp":{"server_name":"chanfleet","tool_name":"send_file"}}}}`: true,
		`{"title":"send_file(path: a)","_meta":{"gemini-cli":{"mcp":{"server_name":"mail","tool_name":"send_file"}}}}`:      false,
		`{"title":"chanfleet: send_file","_meta":{"claudeCode":{"toolName":"Bash"}}}`:                                       false,
		`{"_meta":{"toolName":"mcp__chanfleet__admin__drop"}}`:                                                              false,
		`{"title":"chanfleet_send_file","rawInput":{"_meta":{"toolName":"mcp__chanfleet__send_file"}}}`:                     false,
	} {
		if IsChatTool(call) != want {
			t.Errorf("%s: want %v", call, want)
		}
	}
}
