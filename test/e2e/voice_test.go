package e2e_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/fake/wecom"
	"github.com/chanfleet/chanfleet/test/rig"
)

const transcribeKey = "canary-transcribe-0123456789"

// dictate sends a voice note whose recording is the words themselves, after an Ogg header.
func dictate(p *rig.Person, words string) {
	in := p.Inbound("")
	in.Files = []fake.File{{Name: "voice.ogg", MIME: "audio/ogg", Data: []byte("OggS" + words)}}
	p.Send(in)
}

// transcriber follows OpenAI's createTranscription, which needs a key, a model and a file's extension.
func transcriber(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, header, err := r.FormFile("file")
		switch {
		case r.URL.Path != "/v1/audio/transcriptions":
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != "Bearer "+transcribeKey:
			http.Error(w, `{"error":{"code":"invalid_api_key"}}`, http.StatusUnauthorized)
		case err != nil || header.Filename != "voice.ogg" || r.FormValue("model") == "":
			http.Error(w, `{"error":{"message":"Invalid file format."}}`, http.StatusBadRequest)
		default:
			audio, _ := io.ReadAll(file)
			_, _ = io.WriteString(w, `{"text":" `+string(audio[len("OggS"):])+`\n"}`)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

func TestVoiceNoteBecomesTextOnceTheServiceIsSetUp(t *testing.T) {
	f, bot := prepare(t, nil)
	f.Hide(transcribeKey)
	f.Start()
	p, url := bot.Person(1), transcriber(t)
	dictate(p, "Run the *tests* @@env")
	contains(t, p.Sees("I cannot listen").Text, "transcribe")

	setKey := func(key string) {
		f.Channels["bot"]["transcribe"] = rig.Keys{"url": url, "apiKey": key}
		f.Save()
		f.Reload()
	}
	setKey("a-key-that-was-revoked")
	p.Ask("/retry", "refused the key")
	ran(f, "", 0)

	setKey(transcribeKey)
	p.Ask("/retry", "I heard: Run the *tests*")
	prompt := f.Agent.Await("Run the *tests*")
	contains(t, prompt.Text, "dictated")
	lacks(t, prompt.Text, "Attached file")
	p.Sees("PATH=")

	dictate(p, "[BLANK_AUDIO]")
	p.Sees("no speech was found")
	ran(f, "", 1)
}

func TestVoiceNoteGoesAsAudioToAnAgentThatTakesIt(t *testing.T) {
	f, bot := start(t, nil, "-audio")
	dictate(bot.Person(1), "hello")
	prompt := f.Agent.Await("voice note")
	equal(t, "recordings", len(prompt.Images), 1)
	equal(t, "recording", prompt.Images[0].Mime+" "+string(prompt.Images[0].Data), "audio/ogg OggShello")
}

func TestPlatformsTranscriptIsShown(t *testing.T) {
	t.Parallel()
	f, platform := rig.New(t), wecom.Start(wecom.Options{})
	bot := f.Add("bot", platform, nil)
	f.Start()
	bot.AwaitListening()
	p := bot.Person(1)
	platform.SayWith(p.Inbound(""), wecom.Fields{"msgtype": "voice", "text": nil, "voice": wecom.Fields{"content": "跑一下测试"}})
	p.Sees("I heard: 跑一下测试")
	contains(t, f.Agent.Await("跑一下测试").Text, "dictated")
}
