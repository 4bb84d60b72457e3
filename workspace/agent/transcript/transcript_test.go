package transcript_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/transcript"
)

func readAll(t *testing.T, record *transcript.Transcript) (text string, others int, result *agentpb.Result) {
	var whole strings.Builder
	err := record.Read(t.Context(), func(step *agentpb.Progress) error {
		for _, event := range step.GetEvents() {
			if whole.WriteString(event.GetText()); event.GetText() == "" {
				others++
			} else if !utf8.ValidString(event.GetText()) {
				t.Error("a character was split")
			}
		}
		result = step.GetResult()
		return nil
	})
	if err != nil {
		t.Error(err)
	}
	return whole.String(), others, result
}

func TestNewsIsHeldButARequestIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		record, steps := transcript.New(25*time.Millisecond), make(chan *agentpb.Progress)
		go func() { _ = record.Read(t.Context(), func(p *agentpb.Progress) error { steps <- p; return nil }) }()
		start := time.Now()
		record.Text("a")
		time.Sleep(20 * time.Millisecond)
		record.Text("b")
		if step := <-steps; step.GetEvents()[0].GetText() != "ab" || time.Since(start) != 25*time.Millisecond {
			t.Errorf("got %v after %v", step, time.Since(start))
		}
		record.Asked(&agentpb.Permission{Id: "p"})
		if step := <-steps; step.GetEvents()[0].GetAsked() == nil || time.Since(start) != 25*time.Millisecond {
			t.Errorf("got %v after %v", step, time.Since(start))
		}
	})
}

func TestOneBlankLineAroundATool(t *testing.T) {
	for _, c := range [][3]string{
		{"a", "b", "a\n\nb"}, {"a\n", "b", "a\n\nb"}, {"a", "\nb", "a\n\nb"}, {"a\n", "\nb", "a\n\nb"},
		{"a\n\n", "b", "a\n\nb"}, {"", "b", "b"}, {"a", "", "a"},
	} {
		record := transcript.New(0)
		record.Text(c[0])
		record.Paragraph()
		record.Text(c[1])
		record.End(&agentpb.Result{})
		if got, _, _ := readAll(t, record); got != c[2] {
			t.Errorf("%q and %q gave %q", c[0], c[1], got)
		}
	}
}

func TestLimitsSpareRequestsAndWholeCharacters(t *testing.T) {
	record := transcript.New(time.Hour)
	for range 2 * transcript.MaxEvents {
		record.Tool(&agentpb.Tool{})
	}
	record.Asked(&agentpb.Permission{Id: "p"})
	record.Text(strings.Repeat("語", transcript.MaxText/3+1))
	record.End(&agentpb.Result{})
	text, others, result := readAll(t, record)
	if len(text) != transcript.MaxText/3*3 || others != transcript.MaxEvents+1 || !result.GetTruncated() {
		t.Errorf("got %d bytes, %d other events and %v", len(text), others, result)
	}
}
