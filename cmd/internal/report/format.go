package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var nan = math.NaN()

// formatText is Sprintf with commas between thousands.
func formatText(format string, args ...any) string {
	return message.NewPrinter(language.English).Sprintf(format, args...)
}

// formatCount returns "1 lag" or "4 lags".
func formatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return formatText("%d %s", n, noun)
}

// formatSentence capitalizes a note and ends it with a period.
func formatSentence(note string) string {
	if note != "" && note[0] <= unicode.MaxASCII {
		note = strings.ToUpper(note[:1]) + note[1:]
	}
	return strings.TrimSuffix(note, ".") + "."
}

// formatFixed formats value with the given number of decimals, or as a dash if it is not finite.
func formatFixed(value float64, decimals int) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return "–"
	}
	text := formatText("%."+strconv.Itoa(decimals)+"f", math.Abs(value))
	if value < 0 && strings.Trim(text, "0.") != "" {
		return "−" + text
	}
	return text
}

// formatAtScale formats value with the decimals that show two significant digits of size, such as an interval's width.
func formatAtScale(value, size float64) string {
	if math.IsNaN(value) {
		return formatFixed(value, 0)
	}
	size = max(math.Abs(size), 1e-8*math.Abs(value))
	if size > 0 && size < 1e-7 || math.Abs(value) >= 1e15 {
		return strconv.FormatFloat(value, 'g', 4, 64)
	}
	return formatFixed(value, max(0, 1-int(math.Floor(math.Log10(cmp.Or(size, 10))))))
}

func formatPercent(share float64) string {
	if math.IsNaN(share) {
		return "–"
	}
	return formatFixed(100*share, 0) + "%"
}

func formatPValue(p float64) string {
	if p < 0.001 {
		return "< 0.001"
	}
	return formatFixed(p, 3)
}

// isolateName wraps a non-ASCII name in Unicode bidirectional isolates, so that it cannot reorder a sentence.
func isolateName(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return "\u2068" + name + "\u2069"
	}
	return name
}

// joinItems joins the first maxCount items: "a, b and c", or "a, b, c and 7 more".
func joinItems(items []string, maxCount int) string {
	if len(items) > maxCount {
		items = append(items[:maxCount:maxCount], formatText("%d more", len(items)-maxCount))
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// rankDescending returns the indices of the values that are not NaN, the largest first.
func rankDescending(values []float64) []int {
	var order []int
	for i, v := range values {
		if !math.IsNaN(v) {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	return order
}

// takeFirst returns at most n items.
func takeFirst[T any](items []T, n int) []T { return items[:min(n, len(items))] }

// takeEnds returns at most n items from each end.
func takeEnds[T any](items []T, n int) []T {
	if len(items) <= 2*n {
		return items
	}
	return slices.Concat(items[:n], items[len(items)-n:])
}
