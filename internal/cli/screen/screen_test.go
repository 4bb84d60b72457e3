package screen_test

import (
	"encoding/json"
	"image/color"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/boombuler/barcode/qr"

	"github.com/chanfleet/chanfleet/internal/cli/screen"
)

func capture(show func(*screen.Screen)) string {
	var out strings.Builder
	s := screen.New(nil, &out, &out)
	s.Secrets.Add("canary-secret")
	show(s)
	return out.String()
}

func TestTextStaysText(t *testing.T) {
	for want, show := range map[string]func(*screen.Screen){
		`a\u000a\u001b[2J\u009b\u202e [redacted]` + "\n": func(s *screen.Screen) { s.Say("%s", "a\n\x1b[2J\u009b\u202e canary-secret") },
		"ops: one\\u000d\n     ok  forged\n":             func(s *screen.Screen) { s.Explain("ops: ", "one\r\nok  forged\n") },
		"A     B\n飞书  -\n":                               func(s *screen.Screen) { s.Table([][]string{{"A", "B"}, {"飞书", ""}}) },
	} {
		if got := capture(show); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestJSONIsEscapedAndWhole(t *testing.T) {
	const name = "\x7f\u009b\u202e\U000e0041"
	line := capture(func(s *screen.Screen) { _ = s.JSON(name) })
	var got string
	if err := json.Unmarshal([]byte(line), &got); err != nil || got != name || strings.ContainsAny(line, name) {
		t.Errorf("%q reads as %q: %v", line, got, err)
	}
}

func TestAShellReadsACommandBack(t *testing.T) {
	got, err := exec.Command("sh", "-c", screen.Command("printf", "%s|", "it's", "$HOME `id`", "", "a b;*")).Output()
	if want := "it's|$HOME `id`||a b;*|"; string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestQRShowsEveryModuleInAQuietZone(t *testing.T) {
	const content, margin = "https://qr.invalid/abc", 4
	code, err := qr.Encode(content, qr.L, qr.Auto)
	if err != nil {
		t.Fatal(err)
	}
	picture := regexp.MustCompile("\x1b[^m]*m").ReplaceAllString(capture(func(s *screen.Screen) { _ = s.QR(content) }), "")
	lines, size := strings.Split(picture, "\n"), code.Bounds().Dx()
	for y := -margin; y < size+margin; y++ {
		for x := -margin; x < size+margin; x++ {
			cell := []rune(lines[(y+margin)/2])[x+margin]
			dark := cell == '█' || cell == []rune("▀▄")[y&1]
			if inside := min(x, y) >= 0 && max(x, y) < size; dark != (inside && code.At(x, y) == color.Black) {
				t.Fatalf("the module at %d,%d is wrong:\n%s", x, y, picture)
			}
		}
	}
}
