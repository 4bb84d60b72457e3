package service

import (
	"encoding/xml"
	"slices"
	"testing"
)

func TestPropertyListKeepsEveryWord(t *testing.T) {
	d := Definition{Command: []string{"/a b/serve", `--workspace=/<x> & "y"`}, Dir: "/it's", Env: []string{"KEY=a=</string>"}}
	agent := launchd{label: "chanfleet", userHome: "/Users/me", log: "/log"}
	var plist struct {
		Strings   []string `xml:"dict>string"`
		Arguments []string `xml:"dict>array>string"`
		Values    []string `xml:"dict>dict>string"`
	}
	if err := xml.Unmarshal([]byte(agent.Files(d)["/Users/me/Library/LaunchAgents/chanfleet.plist"]), &plist); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(plist.Arguments, d.Command) || !slices.Contains(plist.Strings, d.Dir) || !slices.Equal(plist.Values, []string{"a=</string>"}) {
		t.Errorf("got %q", plist)
	}
}
