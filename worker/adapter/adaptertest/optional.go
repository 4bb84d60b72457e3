package adaptertest

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

func capabilities(r *Rig) {
	r.Build()
	_, editor := r.Adapter.(chat.Editor)
	_, typist := r.Adapter.(chat.Typist)
	_, downloader := r.Adapter.(chat.Downloader)
	_, uploader := r.Adapter.(chat.Uploader)
	can := r.Can
	if (can.EditEvery > 0 || can.Revises) && !editor || can.TypingEvery > 0 && !typist || can.MaxDownload > 0 && !downloader || can.MaxUpload > 0 && !uploader {
		r.Errorf("%+v promises an interface that the adapter lacks", can)
	}
	if can.Format.Limit <= 0 || can.Format.Markup == "" || can.Format.Unit == "" {
		r.Errorf("incomplete format %+v", can.Format)
	}
	if peers := r.Platform.Peers(); len(peers) > 0 {
		r.Error("the factory opened a connection")
	}
}

func buttons(r *Rig) {
	p := r.Platform
	r.Start()
	r.needs(r.Can.Buttons, "buttons")
	in, presser := p.Address(1, "hello"), p.User(1)
	if p.Traits().Groups {
		in.In, in.Mention, presser = p.Group(1), true, p.User(2)
	}
	if p.Traits().Threads {
		in.In = p.Thread(1, 8)
	}
	asked := r.Hear(in)
	offered := []chat.Button{{Label: "Allow", Command: "/approve k3x9qd"}, {Label: "Deny", Command: "/deny k3x9qd"}}
	shown := r.Deliver(asked.Reply, in.In, chat.Part{Text: "May I", Buttons: offered})
	if !slices.EqualFunc(shown.Buttons, offered, func(a, b chat.Button) bool { return a.Label == b.Label }) {
		r.Fatalf("the buttons are %+v", shown.Buttons)
	}
	// The gate needs the presser, not the asker; and two presses are two events.
	for i, button := range shown.Buttons {
		id := p.Press(presser, shown, button)
		got := r.Next()
		r.wantText(got, offered[i].Command)
		if !got.Pressed || !got.Mentioned || got.Sender.ID != presser.ID || !got.Reply.SamePlace(asked.Reply) || got.Reply.Group != in.In.Group {
			r.Errorf("a press by %s in %+v arrived as %+v", presser.ID, in.In, got)
		}
		r.Must(p.AwaitAck(r.Ctx, id))
		r.Deliver(got.Reply, in.In, chat.Part{Text: "pressed " + button.Label})
	}
}

func edits(r *Rig) {
	to, in := r.Open()
	r.needs(r.Can.EditEvery > 0, "edits")
	editor := r.Adapter.(chat.Editor)
	part := chat.Part{Text: "working", Preview: true}
	if r.Can.Buttons && !r.Platform.Traits().BarePreviews {
		part.Buttons = []chat.Button{{Label: "Stop", Command: "/cancel"}}
	}
	id, err := r.Send(to, part)
	r.Must(err)
	part.Text = "nearly done"
	for range 2 { // the second changes nothing
		r.Must(editor.Edit(r.Ctx, to, id, part))
	}
	shown, err := r.Platform.Await(r.Ctx, in, fake.Containing(part.Text))
	r.Must(err)
	if len(shown.Buttons) != len(part.Buttons) {
		r.Errorf("after an edit the buttons are %+v", shown.Buttons)
	}
	r.wantShown(in, 1)
	for range 2 { // the second finds it gone
		r.Must(editor.Remove(r.Ctx, to, id))
	}
	r.Must(r.Platform.AwaitAll(r.Ctx, in, func(left []fake.Message) bool {
		return len(left) == 0 || len(left[0].Buttons) == 0 && !fake.Containing(part.Text)(left[0])
	}))
}

func revisions(r *Rig) {
	to, in := r.Open()
	r.needs(r.Can.Revises, "edits of ordinary messages")
	id, err := r.Send(to, chat.Part{Text: "May I", Buttons: []chat.Button{{Label: "Allow", Command: "/approve k3x9qd"}}})
	r.Must(err)
	r.Must(r.Adapter.(chat.Editor).Edit(r.Ctx, to, id, chat.Part{Text: "Allowed"}))
	shown, err := r.Platform.Await(r.Ctx, in, fake.Containing("Allowed"))
	r.Must(err)
	if r.wantShown(in, 1); len(shown.Buttons) > 0 {
		r.Errorf("the buttons %+v are left", shown.Buttons)
	}
}

func typing(r *Rig) {
	to, in := r.Open()
	r.needs(r.Can.TypingEvery > 0, "typing signal")
	r.Must(r.Adapter.(chat.Typist).Typing(r.Ctx, to))
	r.Must(r.Platform.AwaitCalls(r.Ctx, fake.Typing, 1))
	r.wantShown(in, 0)
}

func samples() []fake.File {
	noise := bytes.Repeat([]byte{0, 1, 0xfe, 0xff, '\r', '\n', 7}, 10_001)
	return []fake.File{
		{Name: "chart.png", MIME: "image/png", Data: append([]byte("\x89PNG\r\n\x1a\n"), noise...)},
		{Name: "报告 1.pdf", MIME: "application/pdf", Data: append([]byte("%PDF-1.7\n"), noise...)},
	}
}

func download(r *Rig) {
	r.Start()
	r.needs(r.Can.MaxDownload > 0, "downloads")
	receiveFiles(r)
}

func receiveFiles(r *Rig) {
	for _, file := range samples() {
		in := r.Platform.Address(1, "")
		in.Files = []fake.File{file}
		before := r.Platform.Calls(fake.Download)
		got := r.Hear(in)
		if len(got.Attachments) != 1 || r.Platform.Calls(fake.Download) != before {
			r.Fatalf("want one attachment, not yet downloaded; got %+v", got)
		}
		r.Stop() // a reference outlives its adapter
		r.Start()
		body, err := r.Adapter.(chat.Downloader).Download(r.Ctx, got.Attachments[0])
		r.Must(err)
		data, err := io.ReadAll(body)
		r.Must(err)
		r.Must(body.Close())
		if !bytes.Equal(data, file.Data) {
			r.Errorf("%s arrived changed: %d bytes of %d", file.Name, len(data), len(file.Data))
		}
	}
}

func upload(r *Rig) {
	to, in := r.Open()
	r.needs(r.Can.MaxUpload > 0, "uploads")
	sendFiles(r, to, in)
}

func sendFiles(r *Rig, to chat.Target, in fake.Place) {
	for _, file := range samples() {
		r.Must(r.Upload(to, file))
		shown, err := r.Platform.Await(r.Ctx, in, func(m fake.Message) bool {
			return m.File != nil && bytes.Equal(m.File.Data, file.Data)
		})
		r.Must(err)
		if file.MIME != "image/png" && shown.File.Name != file.Name {
			r.Errorf("%q arrived as %q", file.Name, shown.File.Name)
		}
	}
}

// Upload saves a file and has the adapter send it.
func (r *Rig) Upload(to chat.Target, file fake.File) error {
	path := filepath.Join(r.TempDir(), "upload")
	r.Must(os.WriteFile(path, file.Data, 0o600))
	return r.note(r.Adapter.(chat.Uploader).Upload(r.Ctx, to, chat.File{
		Path: path, Name: file.Name, MIME: file.MIME, Size: int64(len(file.Data)), Key: newKey(),
	}))
}

func proxy(r *Rig) {
	through := fake.StartProxy()
	defer through.Close()
	defer r.Stop()
	r.Proxy = through.URL()
	to, in := r.Open()
	r.Deliver(to, in, chat.Part{Text: "answer"})
	if r.Can.MaxUpload > 0 {
		sendFiles(r, to, in)
	}
	if r.Can.MaxDownload > 0 {
		receiveFiles(r)
	}
	r.Stop()
	through.Close()
	if direct := through.Bypassed(r.Platform); len(direct) > 0 {
		r.Errorf("%d connections went around the proxy", len(direct))
	}
}
