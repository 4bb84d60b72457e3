package screen

import (
	"fmt"
	"image"
	"image/color"
	"strings"

	"github.com/boombuler/barcode/qr"
)

// QR draws content as a QR code, two rows to a line. It sets black on white
// itself, since a scanner cannot know the terminal's colours.
func (s *Screen) QR(content string) error {
	const margin = 4 // the quiet zone that the standard asks for
	code, err := qr.Encode(content, qr.L, qr.Auto)
	if err != nil {
		return fmt.Errorf("draw the QR code: %w", err)
	}
	dark := func(x, y int) int {
		if image.Pt(x, y).In(code.Bounds()) && code.At(x, y) == color.Black {
			return 1
		}
		return 0
	}
	blocks := [2][2]rune{{' ', '▄'}, {'▀', '█'}}
	area := code.Bounds().Inset(-margin)
	var picture strings.Builder
	for y := area.Min.Y; y < area.Max.Y; y += 2 {
		picture.WriteString("\x1b[38;5;16;48;5;231m")
		for x := area.Min.X; x < area.Max.X; x++ {
			picture.WriteRune(blocks[dark(x, y)][dark(x, y+1)])
		}
		picture.WriteString("\x1b[0m\n")
	}
	_, err = fmt.Fprint(s.out, picture.String())
	return err
}
