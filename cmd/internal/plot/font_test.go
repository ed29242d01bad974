package plot

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestMissingGlyphIsDrawnAsBox(t *testing.T) {
	directory := t.TempDir()
	if err := os.WriteFile(filepath.Join(directory, "damaged.ttf"), []byte("no font"), 0o600); err != nil {
		t.Fatal(err)
	}
	fonts := newFontSet([]string{directory, filepath.Join(directory, "absent")})
	defer fonts.close()
	for text, expected := range map[string]bool{"Inflação": true, "Инфляция": true, "λ→−…≥≤": true, "物价": false} {
		glyphs, isComplete := fonts.layOutText(text, false)
		if isComplete != expected || len(glyphs) != len([]rune(text)) || slices.ContainsFunc(glyphs, func(g glyph) bool { return len(g.outline) == 0 }) {
			t.Errorf("%s: %d glyphs, perfect %v", text, len(glyphs), isComplete)
		}
	}
}

func TestInstalledFontsAreFallback(t *testing.T) {
	fonts := newFontSet(listFontDirectories())
	defer fonts.close()
	glyphs, isComplete := fonts.layOutText("物价", true)
	if !isComplete && os.Getenv("CI") != "true" {
		t.Skip("no Chinese font is installed")
	}
	if !isComplete || slices.Equal(glyphs[0].outline, glyphs[1].outline) {
		t.Error("two characters look the same")
	}
}

func TestWriteReturnsIncompleteTexts(t *testing.T) {
	names := []string{"GDP", "मुद्रा", "\U0010fffd"}
	for format, expected := range map[Format][]string{PNG: names[1:], SVG: nil} {
		if actual, err := Write(io.Discard, Bars{Names: names, Values: []float64{1, 2, 3}}, format); err != nil || !slices.Equal(actual, expected) {
			t.Errorf("%s: actual %q, %v", format, actual, err)
		}
	}
}

func TestVisualOrder(t *testing.T) {
	for text, expected := range map[string]string{
		"GDP (real)": "GDP (real)",
		"אבג 12":     "12 גבא",
		"a אב b":     "a בא b",
		// Initial seen, then the final ligature of lam and alef, then an isolated meem.
		"سلام": "\ufee1\ufefc\ufeb3",
		// Initial beh, medial noon and final kaf.
		"بنك": "\ufeda\ufee8\ufe91",
	} {
		if actual, isComplete := convertToVisualOrder(text); string(actual) != expected || !isComplete {
			t.Errorf("%s: actual %+q, expected %+q", text, string(actual), expected)
		}
	}
}
