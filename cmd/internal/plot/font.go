package plot

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansbold"
	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

// em is the size at which glyphs are read, large enough that rounding is negligible.
const em fixed.Int26_6 = 4096

func convertToEms(length fixed.Int26_6) float64 { return float64(length) / float64(em) }

var builtIn struct {
	once          sync.Once
	regular, bold *sfnt.Font
}

// getBuiltInFont returns Liberation Sans, which has Latin, Greek, Cyrillic and Hebrew letters.
func getBuiltInFont(bold bool) *sfnt.Font {
	builtIn.once.Do(func() { // embedded, so parsing cannot fail
		builtIn.regular, _ = sfnt.Parse(liberationsansregular.TTF)
		builtIn.bold, _ = sfnt.Parse(liberationsansbold.TTF)
	})
	if bold {
		return builtIn.bold
	}
	return builtIn.regular
}

type glyph struct {
	outline sfnt.Segments
	advance float64 // in ems
}

// fontSet resolves a character to a glyph of the built-in font, with the installed fonts as a lazily opened fallback.
type fontSet struct {
	listFiles func() []string // lists the installed font files, once
	nextIndex int             // the first of them not yet opened
	fonts     []*sfnt.Font
	files     []*os.File
	buffer    sfnt.Buffer
}

func newFontSet(directories []string) *fontSet {
	return &fontSet{listFiles: sync.OnceValue(func() []string { return listFontFiles(directories) })}
}

func (s *fontSet) close() {
	for _, f := range s.files {
		f.Close()
	}
}

// layOutText returns the glyphs of text from left to right, with a box for each that no font has.
func (s *fontSet) layOutText(text string, bold bool) (glyphs []glyph, isComplete bool) {
	runes, isComplete := convertToVisualOrder(text)
	for _, r := range runes {
		if unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
			continue
		}
		g, ok := s.loadGlyph(getBuiltInFont(bold), r)
		for i := 0; !ok && (i < len(s.fonts) || s.openNextFont()); i++ {
			g, ok = s.loadGlyph(s.fonts[i], r)
		}
		if !ok {
			g, _ = s.loadGlyph(getBuiltInFont(false), '□')
			isComplete = false
		}
		glyphs = append(glyphs, g)
	}
	return glyphs, isComplete
}

func (s *fontSet) loadGlyph(face *sfnt.Font, r rune) (glyph, bool) {
	index, err := face.GlyphIndex(&s.buffer, r)
	if err != nil || index == 0 {
		return glyph{}, false
	}
	advance, _ := face.GlyphAdvance(&s.buffer, index, em, font.HintingNone)
	outline, err := face.LoadGlyph(&s.buffer, index, em, nil)
	return glyph{slices.Clone(outline), convertToEms(advance)}, err == nil && (len(outline) > 0 || r == ' ') // a bitmap font has no outlines
}

// openNextFont adds the next installed font that can be read, and reports whether there was one.
func (s *fontSet) openNextFont() bool {
	for paths := s.listFiles(); s.nextIndex < len(paths); {
		f, err := os.Open(paths[s.nextIndex])
		s.nextIndex++
		if err != nil {
			continue
		}
		if collection, err := sfnt.ParseCollectionReaderAt(f); err == nil {
			if face, err := collection.Font(0); err == nil {
				s.fonts, s.files = append(s.fonts, face), append(s.files, f)
				return true
			}
		}
		f.Close()
	}
	return false
}

// listFontDirectories returns the operating system's font directories.
func listFontDirectories() []string {
	home, _ := os.UserHomeDir()
	switch runtime.GOOS {
	case "windows":
		return []string{filepath.Join(os.Getenv("WINDIR"), "Fonts"), filepath.Join(os.Getenv("LOCALAPPDATA"), "Microsoft", "Windows", "Fonts")}
	case "darwin":
		return []string{"/System/Library/Fonts", "/Library/Fonts", filepath.Join(home, "Library", "Fonts")}
	default:
		return []string{"/usr/share/fonts", "/usr/local/share/fonts", filepath.Join(home, ".local", "share", "fonts"), filepath.Join(home, ".fonts")}
	}
}

// listFontFiles lists the fonts under directories, with the upright sans-serif ones first.
func listFontFiles(directories []string) []string {
	var paths []string
	for _, directory := range directories {
		_ = filepath.WalkDir(directory, func(path string, _ fs.DirEntry, _ error) error { // an unreadable entry is skipped
			name := strings.ToLower(filepath.Base(path))
			// macOS's LastResort font has a placeholder for every character.
			if slices.Contains([]string{".ttf", ".otf", ".ttc", ".otc"}, filepath.Ext(name)) && !strings.HasPrefix(name, "lastresort") {
				paths = append(paths, path)
			}
			return nil
		})
	}
	slices.SortStableFunc(paths, func(a, b string) int { return countStyleKeywords(a) - countStyleKeywords(b) })
	return paths
}

// countStyleKeywords counts the keywords in a font file's name that indicate a style other than the built-in font's.
func countStyleKeywords(path string) (count int) {
	name := strings.ToLower(filepath.Base(path))
	for _, word := range []string{"bold", "black", "light", "thin", "italic", "oblique", "condensed", "serif", "mono", "math"} {
		count += strings.Count(name, word)
	}
	return count
}
