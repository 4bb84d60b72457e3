package settings_test

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/chanfleet/chanfleet/internal/catalog"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/workspace/settings"
)

var update = flag.Bool("update", false, "rewrite docs/settings.schema.json")

const canary = "111:canary-canary"

func parse(text string) *settings.File {
	return settings.Parse(settings.Source{Path: "settings.json", Data: []byte(text)}, settings.User)
}

func scopeOf(text string) settings.Scope {
	return settings.Scope{
		Files:     []*settings.File{parse(text)},
		Variables: settings.Variables{{"BOT": canary, "EMPTY": "", "ID": "7", "CHANFLEET_TOKEN": "daemon-canary"}},
	}
}

// first checks the first channel of a file.
func first(text string) settings.Channel {
	scope := scopeOf(text)
	if err := scope.Files[0].Err; err != nil {
		return settings.Channel{Err: err}
	}
	return scope.Channel(scope.Entries()[0])
}

// telegram is a file whose one channel has further keys, on line 3.
func telegram(keys string) string {
	return "{\"channels\": {\n\"ops\": {\"type\": \"telegram\", \"token\": \"" + canary + "\",\n" + keys + "}}}"
}

func TestDefaultsLetNobodyIn(t *testing.T) {
	got := first(telegram(""))
	want := config.Channel{
		Name: "ops", Type: "telegram", Options: []byte(`{"token":"` + canary + `"}`), Secrets: []string{canary},
		Access:       config.Access{SenderPolicy: config.Allowlist, DMPolicy: config.Open, GroupPolicy: config.Disabled, Approvals: config.ApprovalsSender},
		SessionScope: config.ScopeUser, DispatchMode: config.Steer, ApprovalMode: config.ApprovalDefault, MaxMessageAge: time.Hour, Language: lang.English,
		ChatTools: true, Agent: config.Agent{Sandbox: config.Sandbox{Level: config.SandboxBasic}}, Previews: true,
	}
	if got.Err != nil || !reflect.DeepEqual(got.Config, want) {
		t.Errorf("got %+v, %v\nwant %+v", got.Config, got.Err, want)
	}
}

func TestEveryKeyArrives(t *testing.T) {
	got := first(`{"proxy": "me:proxy-pass@proxy:3128", "agent": "claude", "channels": {"ops": {
		"type": "telegram", "botToken": "${BOT}", "outputMode": "per_task",
		"senderPolicy": "pairing", "dmPolicy": "disabled", "groupPolicy": "allowlist",
		"allowedUsers": [123456789012345678901234567890, " 8 ", "$ID"], "deniedUsers": [-1], "operators": ["9"],
		"approvals": "operators", "allowCommands": ["go test *"],
		"groups": {"-10": {"requireMention": false, "dispatchMode": "collect", "groupHistoryLimit": 0, "workspace": "b"}},
		"multiSession": true, "previews": false, "dispatchMode": "followup", "groupHistoryLimit": "$ID", "approvalMode": "plan",
		"debounceMs": 5, "turnTimeoutMs": 6000, "maxMessageAgeMs": 1000, "timeZone": "UTC", "language": "zh-CN", "model": "m",
		"budget": {"turnsPerHour": 3, "concurrentTurns": 2}, "instructions": "$5, $UNSET, $CHANFLEET_TOKEN, ${ID}x",
		"chatTools": false, "transcribe": {"url": "http://127.0.0.1:8080/v1", "apiKey": "speech-key", "model": "w", "language": "de"},
		"sandbox": "workspace", "sandboxPaths": ["/srv/data/"], "identity": {"id": "i"}, "memoryScope": {"namespace": "n"},
		"webhooks": {"sources": {"ci": {"secretEnv": "BOT", "events": ["push"], "outcomes": ["failure"], "targets": {"t": {"chatId": -5, "isGroup": true}}}}}}}}`)
	want := config.Channel{
		Name: "ops", Type: "telegram", Options: []byte(`{"token":"` + canary + `"}`),
		Proxy: "http://me:proxy-pass@proxy:3128", Secrets: []string{canary, "speech-key", "proxy-pass"},
		Transcribe: config.Transcribe{URL: "http://127.0.0.1:8080/v1", APIKey: "speech-key", Model: "w", Language: "de"},
		Access: config.Access{
			SenderPolicy: config.Pairing, DMPolicy: config.Disabled, GroupPolicy: config.Allowlist,
			AllowedUsers: []string{"123456789012345678901234567890", "8", "7"}, DeniedUsers: []string{"-1"}, Operators: []string{"9"},
			Approvals: config.ApprovalsOperators, AllowCommands: []string{"go test *"},
			Groups: map[string]config.Group{"-10": {RequireMention: new(false), DispatchMode: config.Collect, GroupHistoryLimit: new(0), Workspace: "b"}},
		},
		SessionScope: config.ScopeUser, MultiSession: true, DispatchMode: config.Followup, GroupHistoryLimit: 7, ApprovalMode: config.ApprovalPlan,
		Debounce: 5 * time.Millisecond, TurnTimeout: 6 * time.Second, MaxMessageAge: time.Second, TimeZone: "UTC", Language: lang.Chinese, Model: "m",
		Budget: config.Budget{TurnsPerHour: 3, ConcurrentTurns: 2}, Instructions: "$5, $UNSET, $CHANFLEET_TOKEN, 7x",
		Identity: &config.Identity{ID: "i"}, MemoryScope: &config.MemoryScope{Namespace: "n"},
		Agent:    config.Agent{Preset: "claude", Sandbox: config.Sandbox{Level: config.SandboxWorkspace, Paths: []string{"/srv/data"}, ReadOnly: true}},
		Webhooks: map[string]config.WebhookSource{"ci": {Secret: canary, Events: []string{"push"}, Outcomes: []string{"failure"}, Targets: map[string]config.WebhookTarget{"t": {ChatID: "-5", SenderID: "webhook:ci", IsGroup: true}}}},
	}
	if got.Err != nil || got.Warnings != nil || !reflect.DeepEqual(got.Config, want) {
		t.Errorf("got %+v, %v, %v\nwant %+v", got.Config, got.Err, got.Warnings, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := telegram(`"allowedUsers": ["42"], "instructions": "Grüße 🙂"`)
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"CRLF":     strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":       strings.ReplaceAll(clean, "\n", " // note\r"),
		"comments": "/* top */" + clean + " // no line end",
		"commas":   strings.NewReplacer(`"]`, `",]`, "}}}", ",},},}").Replace(clean),
		"number":   strings.Replace(clean, `"42"`, "42", 1),
		"pasted":   strings.Replace(clean, canary, ` `+canary+`\n`, 1),
		"unseen":   strings.Replace(clean, `"42"`, `"\u200e42\u00a0"`, 1),
		"point":    strings.Replace(clean, "}}}", `, "maxMessageAgeMs": 3600000.0}}}`, 1),
		"null":     strings.Replace(clean, "}}}", `, "groups": null}}}`, 1),
	} {
		if got, want := first(text), first(clean); got.Err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestFaultsNamePlaceAndRemedyButNoSecret(t *testing.T) {
	token := func(value string) string {
		return `{"channels": {"ops": {"type": "telegram", "token": ` + value + `}}}`
	}
	for text, want := range map[string]string{
		telegram(`"senderPolicy": "` + canary + `"`):                `settings.json:3: channels.ops.senderPolicy: must be one of "allowlist", "pairing", "open"`,
		telegram(`"senderPolicy": ""`):                              `senderPolicy: must be one of`,
		telegram(`"denied_users": []`):                              `:3: channels.ops.denied_users: is not a known key; did you mean "deniedUsers"`,
		telegram(`"groups": {"1": {"requireMentions": true}}`):      `did you mean "requireMention"`,
		telegram(`"allowedUsers": "1,2"`):                           `allowedUsers: must be a list`,
		telegram(`"allowedUsers": [1, 1.2e9]`):                      `allowedUsers[1]: must be text`,
		telegram(`"deniedUsers": ["$NOBODY"]`):                      `$NOBODY is unset`,
		telegram(`"debounceMs": -1`):                                `from 0 to 60000`,
		telegram(`"token": "x"`):                                    `:3: channels.ops.token: is already set on line 2`,
		telegram(`"botToken": "other-canary"`):                      `means the same as "token"`,
		telegram(`"multiSession": true, "sessionScope": "single"`):  `needs "sessionScope": "user"`,
		telegram(`"timeZone": "Mars/Base"`):                         `"Europe/Berlin"`,
		telegram(`"agent": "clod"`):                                 `channels.ops.agent: must be one of "qwen", "claude"`,
		telegram(`"proxy": "ftp://me:canary@host"`):                 `socks5://`,
		telegram(`"webhooks": {"sources": {"a": {"targets": {}}}}`): `sources.a: needs a "secret"`,
		telegram(`}, "ops": {"type": "web"`):                        `channels.ops: is already set on line 2`,
		telegram(`"instructions": "caf` + "\xe9" + `"`):             `settings.json:3: is not UTF-8`,
		token(`"$MISSING"`):                                         `channels.ops.token: the variable $MISSING is unset or empty; set it`,
		token(`"$EMPTY"`):                                           `$EMPTY is unset or empty`,
		token(`"$canary"`):                                          `write $$`,
		token(`"$CHANFLEET_TOKEN"`):                                 `never expands`,
		token(`""`):                                                 `token: is missing or empty`,
		token(`canary`):                                             `settings.json:1: is not valid JSON at column 52`,
		token(`"canary\q"`):                                         `write a backslash as`,
		`{"channels": {"bot0": {"ty`:                                `ends too early`,
		`{"channels": {"ops": {"type": "telegramm"}}}`:              `type: must be one of "telegram"`,
		`{"channels": {"a\u001bb": {"type": "web"}}}`:               `channels.a\u001bb: a channel's name must not hold control`,
		`{"channels": []}`:                                          `must be an object of channels`,
		`{"channels": {}, "channels": {}}`:                          `already set`,
		`{"deniedUsers": []}`:                                       `only inside a channel`,
		"```json\n{}\n```":                                          `must start with {`,
		telegram(`"debounceMs": 1.5`):                               `a whole number`,
		`[]`:                                                        `one object`,
		strings.Repeat("[", settings.MaxSize):                       `limit of 200 levels`,
	} {
		if err := first(text).Err; err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%.150s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestHarmlessFaultsOnlyWarn(t *testing.T) {
	for keys, want := range map[string]string{
		`"instrucions": "x"`:                `did you mean "instructions"?`,
		`"identity": 5`:                     "identity: must be an object",
		`"identity": {"id": []}`:            "identity.id",
		`"memoryScope": {"mode": "shared"}`: `must be "metadata-only"`,
	} {
		if got := first(telegram(keys)); got.Err != nil || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0].Error(), want) {
			t.Errorf("%s: got %v and %v, want a warning with %s", keys, got.Err, got.Warnings, want)
		}
	}
}

func TestDoubledDollarStartsALiteralSecret(t *testing.T) {
	got := first(`{"channels": {"ops": {"type": "telegram", "token": "$$ID"}}}`).Config
	if string(got.Options) != `{"token":"$ID"}` || !slices.Equal(got.Secrets, []string{"$ID"}) {
		t.Errorf("got %s and %q", got.Options, got.Secrets)
	}
}

func TestOwnerOnlyTypeAdmitsItsOwner(t *testing.T) {
	got := first(`{"channels": {"web": {"type": "web"}}}`).Config
	if got.SenderPolicy != config.Open || !slices.Equal(got.Operators, []string{"owner"}) {
		t.Errorf("got %+v", got.Access)
	}
}

func TestPlugins(t *testing.T) {
	for declared, secrets := range map[string][]string{``: {"k", canary}, `, "secrets": ["group"]`: {"g"}} {
		got := first(`{"plugins": {"irc": {"command": "irc", "args": ["-v"]` + declared + `}},
			"channels": {"c": {"type": "irc", "apiKey": "k", "login": "$BOT", "group": "g", "port": 1.5, "model": "m"}}}`)
		if got.Err != nil || !slices.Equal(got.Config.Command, []string{"irc", "-v"}) || !slices.Equal(got.Config.Secrets, secrets) ||
			string(got.Config.Options) != `{"apiKey":"k","group":"g","login":"`+canary+`","port":1.5}` {
			t.Errorf("got %q, %q, %s, %v", got.Config.Command, got.Config.Secrets, got.Config.Options, got.Err)
		}
	}
}

func TestLoginFillsInWhatIsMissing(t *testing.T) {
	types := catalog.Types()
	i := slices.IndexFunc(types, func(typ catalog.Type) bool { return typ.Login })
	if i < 0 {
		t.Skip("no type has a login")
	}
	scope := scopeOf(`{"channels": {"c": {"type": "` + types[i].Name + `"}}}`)
	scope.Home = home.Home{Dir: t.TempDir()}
	keys := map[string]string{}
	for _, field := range types[i].Fields {
		if field.Required || field.Kind == catalog.Secret {
			keys[field.Key] = "$saved"
		}
	}
	if got := scope.Channel(scope.Entries()[0]); got.Err != nil && (!got.NeedsLogin || !strings.Contains(got.Err.Error(), "channel login c")) {
		t.Errorf("before the login: %v", got.Err)
	}
	if err := settings.SaveLogin(scope.Home, "c", keys); err != nil {
		t.Fatal(err)
	}
	got := scope.Channel(scope.Entries()[0])
	if got.Err != nil || !bytes.Contains(got.Config.Options, []byte(`"$saved"`)) || !slices.Contains(scope.Secrets().Values, "$saved") {
		t.Errorf("after the login: %s, %v", got.Config.Options, got.Err)
	}
}

func TestStartupSkipsBadNamesByIndex(t *testing.T) {
	got := scopeOf(`{"serve": {"channels": ["-a", "", " b", "c\u200b", 4, "all", "d", "-a", "e\u3164"]}}`).Startup()
	var keys []string
	for _, problem := range got.Skipped {
		keys = append(keys, strings.TrimPrefix(problem.Key, "serve.channels"))
	}
	if !slices.Equal(got.Names, []string{"-a", "d"}) || strings.Join(keys, "") != "[1][2][3][4][5][8]" {
		t.Errorf("got %q, skipped %q", got.Names, keys)
	}
}

func TestDotenv(t *testing.T) {
	got, err := settings.ParseEnv(settings.Source{Data: []byte("\ufeff# c\r\nexport A=pa$SW # d\r\nB = \"x y\"\r\nC=")})
	if want := map[string]string{"A": "pa$SW", "B": "x y", "C": ""}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = settings.ParseEnv(settings.Source{Path: ".env", Data: []byte("A=\"1\n2\"\nB=\"canary\n")})
	if err == nil || !strings.HasPrefix(err.Error(), ".env:3: ") || strings.Contains(err.Error(), "canary") {
		t.Errorf("got %v", err)
	}
}

func TestDotenvCommentIsNeverAValue(t *testing.T) {
	got, err := settings.ParseEnv(settings.Source{Data: []byte(
		"A= # fill me in\nexport B=token # see #12\nC=a#b\nD=#c\nE=\"x # y\" # z\nF='1\nG=2 # 3'\nH=\"\\\"\nI=4 # 5\"\n")})
	want := map[string]string{"A": "", "B": "token", "C": "a#b", "D": "#c", "E": "x # y", "F": "1\nG=2 # 3", "H": "\"\nI=4 # 5"}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSizeLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings.json")
	for size, refused := range map[int]bool{settings.MaxSize: false, settings.MaxSize + 1: true} {
		if err := os.WriteFile(path, bytes.Repeat([]byte(" "), size), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := settings.Parse(settings.Read(path), settings.User).Err; (err != nil) != refused {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestSchemaIsCurrent(t *testing.T) {
	const path = "../../docs/settings.schema.json"
	if *update {
		if err := os.WriteFile(path, settings.Schema(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if saved, err := os.ReadFile(path); err != nil || !bytes.Equal(saved, settings.Schema()) {
		t.Errorf("%s is out of date (%v): run go test ./workspace/settings -update", path, err)
	}
}

func TestManualHasEverySharedKey(t *testing.T) {
	manual, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, field := range append(catalog.Type{}.Keys(), catalog.TopLevel()...) {
		if !bytes.Contains(manual, []byte("| `"+field.Key)) {
			t.Errorf("docs/settings.md has no row for %s", field.Key)
		}
	}
}

func TestNarrows(t *testing.T) {
	for _, c := range []struct {
		before, after string
		narrows       bool
	}{
		{`"allowedUsers": [1, 2]`, `"allowedUsers": ["2"] /* gone */`, true},
		{`"allowedUsers": [1]`, `"allowedUsers": [2]`, false},
		{``, `"deniedUsers": [1]`, true},
		{`"deniedUsers": [1]`, ``, false},
		{``, `"operators": [1]`, false},
		{`"senderPolicy": "open"`, ``, true},
		{``, `"senderPolicy": "pairing"`, false},
		{`"dmPolicy": "disabled"`, ``, false},
		{``, `"senderPolicy": "$X"`, false},
		{`"approvalMode": "yolo"`, `"approvalMode": "plan"`, true},
		{`"approvalMode": "plan"`, ``, false},
		{`"groupPolicy": "allowlist", "groups": {"1": {}, "2": {}}`, `"groupPolicy": "allowlist", "groups": {"1": {"requireMention": true}}`, true},
		{`"groupPolicy": "open", "groups": {"1": {"workspace": "a"}}`, `"groupPolicy": "open"`, false},
		{`"groups": {}`, `"groups": {"1": {}}`, false},
		{`"groups": {"1": {}}`, `"groups": {"1": {"requireMention": false}}`, false},
		{`"workspaces": ["a"]`, ``, true},
		{`"allowedUsers": [1]`, `"agent": {"command": "x"}`, false},
		{``, `"baseUrl": "https://example.com"`, false},
		{``, `}, "new": {"type": "web"`, false},
		{``, `}}, "agent": {"env": {`, false},
	} {
		if got := settings.Narrows(parse(telegram(c.before)), parse(telegram(c.after)), nil); got != c.narrows {
			t.Errorf("from %s to %s: got %v", c.before, c.after, got)
		}
	}
	file := parse(telegram(""))
	if !settings.Narrows(file, parse("{}"), nil) || settings.Narrows(file, parse("{}"), []*settings.File{file}) {
		t.Error("removing a channel must narrow, unless it uncovers another entry")
	}
}

func FuzzEdit(f *testing.F) {
	f.Add(telegram(`"operators": [1, /* a */ 2,], // b` + "\n"))
	f.Add("// only a comment")
	f.Add("{\"serve\": {\"channels\": [\n\"ops\" /* a\nb */, \"c\"]}, \"channels\": {/* d\n*/ \"ops\": {} // e\n}}")
	f.Fuzz(func(t *testing.T, text string) {
		scope := scopeOf(text)
		file := scope.Files[0]
		scope.Secrets()
		scope.Instances(file, scope.Startup().Includes)
		for _, entry := range scope.Entries() {
			scope.Channel(entry)
		}
		for _, plan := range []func() (settings.Edit, error){
			func() (settings.Edit, error) { return file.Trust("/a") },
			func() (settings.Edit, error) { return file.Delete("ops") },
			func() (settings.Edit, error) { return file.AddOperator("ops", "9") },
		} {
			if edit, err := plan(); err == nil && file.Err == nil {
				edited, err := edit.Apply(file.Source)
				if err != nil || parse(string(edited.Data)).Err != nil {
					t.Errorf("an edit broke the file: %q, %v", edited.Data, err)
				}
			}
		}
	})
}
