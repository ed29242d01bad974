package plot

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/bidi"
	"golang.org/x/text/unicode/norm"
)

// convertToVisualOrder returns the characters to draw for text, from left to right: Arabic letters take
// their joined forms, and runs of Arabic or Hebrew are reversed. It reports false for the scripts
// that need more, which only the font's own substitution tables could give.
func convertToVisualOrder(text string) (runes []rune, isComplete bool) {
	isComplete = !strings.ContainsFunc(text, func(r rune) bool {
		return 0x0700 <= r && r < 0x0e00 || // Syriac to Sinhala, with all the scripts of India
			unicode.In(r, unicode.Tibetan, unicode.Myanmar, unicode.Khmer, unicode.Mongolian)
	})
	if !strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Arabic, unicode.Hebrew) }) {
		return []rune(text), isComplete
	}
	var paragraph bidi.Paragraph
	if _, err := paragraph.SetString(joinArabic(text)); err != nil {
		return []rune(text), false
	}
	order, err := paragraph.Order()
	if err != nil {
		return []rune(text), false
	}
	runs := make([]string, order.NumRuns())
	for i := range runs {
		run := order.Run(i)
		if runs[i] = run.String(); run.Direction() == bidi.RightToLeft {
			runs[i] = bidi.ReverseString(runs[i])
		}
	}
	if !paragraph.IsLeftToRight() {
		slices.Reverse(runs)
	}
	return []rune(strings.Join(runs, "")), isComplete
}

// Indices of a letter's shapes among Unicode's presentation forms. A letter with two joins only
// to the letter before it.
const isolated, final, initial, medial = 0, 1, 2, 3

// joinArabic replaces each Arabic letter by the shape that it takes between its neighbors.
func joinArabic(text string) string {
	shapes := map[string][]rune{} // of a letter, or of lam followed by an alef
	for _, block := range [][2]rune{{0xfb50, 0xfbb1}, {0xfbfc, 0xfbff}, {0xfe80, 0xfefc}} {
		for form := block[0]; form <= block[1]; form++ {
			letter := norm.NFKC.String(string(form))
			shapes[letter] = append(shapes[letter], form)
		}
	}
	runes := []rune(text)
	var joined []rune
	joinsPrevious := false // the previous letter connects to this one
	for i := 0; i < len(runes); i++ {
		forms := shapes[string(runes[i])]
		if pair := string(runes[i:min(i+2, len(runes))]); runes[i] == 'ل' && pair != "ل" && shapes[pair] != nil {
			forms, i = shapes[pair], i+1
		}
		if len(forms) < 2 {
			joined, joinsPrevious = append(joined, runes[i]), joinsPrevious && unicode.IsMark(runes[i])
			continue
		}
		next := strings.TrimLeftFunc(string(runes[i+1:]), unicode.IsMark) + " "
		joinsNext := len(forms) == 4 && len(shapes[string([]rune(next)[0])]) >= 2
		shape := isolated
		switch {
		case joinsPrevious && joinsNext:
			shape = medial
		case joinsPrevious:
			shape = final
		case joinsNext:
			shape = initial
		}
		joined, joinsPrevious = append(joined, forms[shape]), joinsNext
	}
	return string(joined)
}
