package file

import (
	"fmt"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
)

// newCellError returns an error that locates a cell in the file and quotes it. Format and args say what is wrong with it.
func (t *table) newCellError(i, j int, format string, args ...any) error {
	if t.locateCell != nil {
		source, row, column := t.locateCell(i, j)
		return source.newCellError(row, column, format, args...)
	}
	column := fmt.Sprint("column ", j+1)
	if len(t.header) > 0 && t.getHeading(t.header[0], j) != "" {
		column += fmt.Sprintf(" (%s)", shortenText(t.getHeading(t.header[0], j)))
	}
	content := "an empty cell"
	if getKind(t.getCell(i, j)) != emptyCell {
		content = fmt.Sprintf("%q", shortenText(t.getText(t.getCell(i, j))))
	}
	return option.Errorf("%s, %s: %s "+format, slices.Concat([]any{t.describeRow(i), column, content}, args)...)
}

func (t *table) newNotNumberError(i, j int) error {
	switch cell := t.getCell(i, j); {
	case math.IsInf(t.getNumber(cell), 0) || isAmong(extractLetters(t.getText(cell)), "inf infinity"):
		return t.newCellError(i, j, "is infinite; if it means a missing value, add it to %s", option.Name("NA"))
	case getKind(cell) == numberCell:
		return t.newCellError(i, j, "is not a number with %q as the decimal mark; %s selects the mark", t.dialect.mark, option.Name("Decimal"))
	default:
		return t.newCellError(i, j, "is not a number; if it means a missing value, add it to %s", option.Name("NA"))
	}
}

// shortenText shortens a user's text for a message.
func shortenText(text string) string {
	const maxLength = 40
	if runes := []rune(text); len(runes) > maxLength {
		text = string(runes[:maxLength]) + "…"
	}
	return printable(text)
}

func formatList(texts []string) string { return printable(panel.List(texts)) }

func formatCount(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
