package file

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// normalizeSpaces replaces the no-break spaces that locales put in dates, and the line breaks of wrapped headings.
func normalizeSpaces(text string) string {
	for i := range len(text) {
		if text[i] < ' ' || text[i] >= utf8.RuneSelf {
			return spaceReplacer.Replace(text)
		}
	}
	return text
}

var spaceReplacer = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\r", "", "\n", " ")

// cutPeriodPrefix removes the words before the day or month that labels a period.
func cutPeriodPrefix(text string) string {
	if startsWithDigit(text) {
		return text
	}
	for _, prefix := range []string{"week ending ", "week ended ", "week beginning ", "week commencing ", "week of ", "w/e ", "w/c ", "year ending ", "ye "} {
		if len(text) > len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
			return text[len(prefix):]
		}
	}
	return text
}

// extractDatePattern reduces a date to its first three numbers and a pattern: Y for four digits, n for one or
// two, 8 for eight, M for a month's name, R for a quarter's Roman numeral, and for a mark j (year),
// h (half), q or t (quarter), m (month), or w or k (week).
func extractDatePattern(pattern []byte, text string) (_ []byte, numbers [3]int32) {
	found := 0
	for first := true; text != ""; first = false {
		var symbol byte
		value, length := parseLeadingNumber(text)
		switch {
		case length == 1 || length == 2:
			symbol = 'n'
		case length == 4:
			symbol = 'Y'
		case length == 8:
			symbol = '8'
		case length > 0:
			return nil, numbers
		case !first && strings.IndexByte("-/.,:_' ", text[0]) >= 0:
			length = 1
		default:
			if length = strings.IndexFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }); length < 0 {
				length = len(text)
			}
			symbol, value = classifyDateWord(strings.ToLower(text[:length]))
		}
		if symbol == '?' || symbol != 0 && len(pattern) == 3 {
			return nil, numbers
		}
		if symbol != 0 {
			pattern = append(pattern, symbol)
		}
		if value >= 0 && symbol != 0 {
			numbers[found], found = int32(value), found+1
		}
		text = text[length:]
	}
	return pattern, numbers
}

// parseLeadingNumber returns the digits that text starts with, of which only nine count.
func parseLeadingNumber(text string) (value, length int) {
	for ; length < len(text) && text[length]-'0' <= 9; length++ {
		if length < 9 {
			value = 10*value + int(text[length]-'0')
		}
	}
	return value, length
}

// monthWords are in English, German, French, Spanish, Italian, Portuguese and Dutch. Three letters or more name a month.
var monthWords = [12]string{
	"january januari jänner janvier enero gennaio janeiro", "february februari février febrero febbraio fevereiro",
	"march märz mrz mars marzo março maart mrt", "april avril abril aprile", "may maio mayo maggio mei",
	"june junio juin giugno junho", "july julio juillet luglio julho", "augustus août agosto",
	"september septembre septiembre settembre setembro", "october oktober octobre octubre ottobre outubro",
	"november novembre noviembre novembro", "december dezember décembre diciembre dicembre dezembro",
}

// classifyDateWord returns a word's symbol in a date's pattern (0 if it adds nothing, ? if it belongs in no date)
// and its value, which is -1 unless it names a month or numbers a quarter.
func classifyDateWord(word string) (symbol byte, value int) {
	switch word {
	case "q", "qtr", "quarter", "quartal", "kwartaal", "kvartal", "trimestre", "trim", "vj", "분기", "季度":
		return 'q', -1
	case "i", "ii", "iii", "iv":
		return 'R', 1 + slices.Index([]string{"i", "ii", "iii", "iv"}, word)
	case "t", "k": // trimestre, kvartal
		return 't', -1
	case "m", "mm", "h", "w", "wk", "week", "woche", "kw", "jj":
		return word[0], -1
	case "u", "uke", "semaine", "semana":
		return 'w', -1
	case "s":
		return 'h', -1
	case "st", "nd", "rd", "th", "of", "de", "º", "er", "年", "月", "日", "年第", "년", "월", "일":
		return 0, -1
	}
	if utf8.RuneCountInString(word) < 3 {
		return '?', -1
	}
	begins := func(names string) bool { return strings.HasPrefix(names, word) || strings.Contains(names, " "+word) }
	if month := slices.IndexFunc(monthWords[:], begins); month >= 0 {
		return 'M', month + 1
	}
	if begins("monday tuesday wednesday thursday friday saturday sunday") {
		return 0, -1
	}
	return '?', -1
}
