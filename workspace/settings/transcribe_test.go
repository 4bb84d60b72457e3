package settings

import (
	"slices"
	"testing"
)

func TestTranscriptionKeyIsKeptFromAgentsUnlessItIsTheirs(t *testing.T) {
	for variable, kept := range map[string]bool{"SPEECH_KEY": true, "OPENAI_API_KEY": false} {
		entry, err := parseTree(Source{Data: []byte(`{"type": "web", "transcribe": {"url": "http://127.0.0.1/v1", "apiKey": "$` + variable + `"}}`)})
		if err != nil {
			t.Fatal(err)
		}
		var found Secrets
		found.addEntry(Scope{Variables: Variables{{variable: "sk-0123456789"}}}, entry)
		if slices.Contains(found.Values, "sk-0123456789") != kept || slices.Contains(found.Variables, variable) != kept ||
			slices.Contains(found.Others, "sk-0123456789") == kept {
			t.Errorf("%s: got %+v", variable, found)
		}
	}
}
