package plot

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/text/unicode/norm"
)

// sanitizeText replaces what XML cannot hold or a label cannot show: spaces of all kinds by a space,
// and control characters and invalid bytes by U+FFFD.
func sanitizeText(s string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || r == 0xfffe || r == 0xffff:
			return unicode.ReplacementChar
		}
		return r
	}, s))
}

// width measures s in the built-in font, whose widths are Arial's, and estimates the characters
// that it lacks. So a layout does not depend on the fonts installed.
func (l textStyle) width(s string) float64 {
	const widthFactor = 1.12 // for a viewer that renders an SVG in a wider font
	var width float64
	var buffer sfnt.Buffer
	face := getBuiltInFont(l.bold)
	for _, r := range s {
		if index, _ := face.GlyphIndex(&buffer, r); index != 0 {
			advance, _ := face.GlyphAdvance(&buffer, index, em, font.HintingNone)
			width += convertToEms(advance)
		} else {
			width += min(1, 0.65*float64(runewidth.RuneWidth(r)))
		}
	}
	return widthFactor * width * l.size
}

// measureMaxWidth returns the width of the widest of texts, or the style's maxWidth if that is less.
func (l textStyle) measureMaxWidth(texts []string) float64 {
	var width float64
	for _, s := range texts {
		width = max(width, l.width(l.truncateText(s)))
	}
	return width
}

// truncateText sanitizes s and fits it to the style's maxWidth. It cuts the middle, since long
// names tend to differ at their ends.
func (l textStyle) truncateText(s string) string {
	s = sanitizeText(s)
	if l.maxWidth == 0 || l.width(s) <= l.maxWidth {
		return s
	}
	runes := []rune(s)
	keep := min(len(runes)-1, int(float64(len(runes))*l.maxWidth/l.width(s))+2)
	for ; keep > 1; keep-- {
		tail := keep / 3
		if s = string(slices.Concat(runes[:keep-tail], []rune("…"), runes[len(runes)-tail:])); l.width(s) <= l.maxWidth {
			return s
		}
	}
	return string(runes[:min(1, len(runes))]) + "…"
}
