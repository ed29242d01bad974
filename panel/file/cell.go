package file

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// classifyText returns the kind of a text that is trimmed and not empty.
func classifyText(text string) kind {
	if _, ok := parseTimestamp(text); ok {
		return dateCell
	}
	for _, mark := range []byte{'.', ','} {
		if _, ok := parseNumber(text, mark); ok {
			return numberCell
		}
	}
	if _, ok := parseTimeCell(text); ok {
		return clockCell
	}
	text, _ = cutFlag(text)
	if text == "[x]" || text == "[z]" || text == "[c]" { // unavailable, not applicable and confidential, in UK statistics
		return missingCell
	}
	switch strings.ToLower(text) {
	case "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "<na>", "null", "none", "nil", "missing", `\n`, "nd", "n.d.", "(na)",
		".", "..", "...", "…", "-", "--", "---", "–", "—", "?", ":", "***", "****", "*****",
		"#n/a", "#na", "#nv", "#n/d", "#getting_data":
		return missingCell
	}
	if isSpreadsheetError(text) {
		return missingCell
	}
	return wordCell
}

// isSpreadsheetError reports whether text is like #DIV/0!, #NAME? or #WERT!, or like Bloomberg's #N/A Invalid Security.
func isSpreadsheetError(text string) bool {
	isMarked := strings.HasSuffix(text, "!") || strings.HasSuffix(text, "?")
	return strings.HasPrefix(text, "#N/A ") || isMarked && text[0] == '#' && !strings.Contains(text, " ")
}

// tryDecimalMarks reports whether text is a number with a decimal point, and whether with a decimal comma.
func tryDecimalMarks(text string) (point, comma bool) {
	_, point = parseNumber(text, '.')
	_, comma = parseNumber(text, ',')
	return point, comma
}

// isAmbiguousNumber reports whether text, like 1.234, is a different number under each decimal mark.
func isAmbiguousNumber(text string) bool {
	withPoint, point := parseNumber(text, '.')
	withComma, comma := parseNumber(text, ',')
	return point && comma && withPoint != withComma
}

// parseNumber reads a number as people write it: 1,234.5, (12), −3, $4, 5 %, 1.5D3, TRUE.
// A percentage keeps its digits: 5% is 5. A publisher's flag after the number is ignored.
func parseNumber(text string, mark byte) (float64, bool) {
	switch text {
	case "TRUE", "True", "true":
		return 1, true
	case "FALSE", "False", "false":
		return 0, true
	}
	text, _ = cutFlag(text)
	negative, text := cutSign(text)
	var buffer [32]byte
	plain, ok := removeGrouping(buffer[:0], text, mark)
	v, length := scanNumber(plain, mark)
	if negative {
		v = -v
	}
	return v, ok && length > 0 && length == len(plain)
}

// compileLazily defers compiling a pattern until its first use, which most commands never reach.
func compileLazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// flaggedValue matches a value and the flag that marks it as provisional, estimated or revised:
// 11.9*, 2022 (A), Eurostat's 93 p and : c, and 12.3r. Suffixes that scale a number, such as k and M, do not match.
var flaggedValue = compileLazily(`^(?:(.*[\d:]|\d{4}.[A-Za-z]{3,9})(?: ?[*#†‡¹²³]+| ?[(\[][A-JLN-Za-jln-z][)\]]| [bcdefnprsuz]{1,3}| [a-z]?@[CN]| [AEFPR]| ?\[[Nn]ote \d+\]| \d[)/])|(.*[.,]\d+|\d{4})[eprEPR]|((?:19|20)\d\d)[AF])$`)

// cutFlag returns a number, date or missing value without the flag after it.
func cutFlag(text string) (value string, hasFlag bool) {
	const maxLength = 40 // the expression is slow on a whole line, which a wrong separator yields
	if len(text) < 2 || len(text) > maxLength || text[len(text)-1] == '%' || startsWithDigit(text[len(text)-1:]) || !strings.ContainsAny(text, "0123456789:") {
		return text, false
	}
	match := flaggedValue().FindStringSubmatch(text)
	if match == nil {
		return text, false
	}
	value = match[1] + match[2] + match[3]
	if isAmong(strings.TrimSpace(text[len(value):]), "bn sec feb sep dec dez ene") {
		return text, false
	}
	return value, true
}

// cutSign removes a number's sign, and any currency or percent sign.
func cutSign(text string) (negative bool, rest string) {
	decoration := func(r rune) bool {
		return r == '%' || r == '$' || r == ' ' || r > unicode.MaxASCII && (unicode.IsSpace(r) || unicode.Is(unicode.Sc, r))
	}
	text = strings.TrimFunc(text, decoration)
	if len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')' {
		return true, strings.TrimFunc(text[1:len(text)-1], decoration)
	}
	for _, sign := range []string{"-", "−", "–", "+"} {
		if rest, ok := strings.CutPrefix(text, sign); ok {
			return sign != "+", strings.TrimFunc(rest, decoration)
		}
	}
	rest, negative = strings.CutSuffix(text, "-")
	return negative, rest
}

// removeGrouping appends an unsigned number without its thousands separators, and reports whether they
// stood where they should: before three digits, or two and then three as in India.
func removeGrouping(plain []byte, text string, mark byte) ([]byte, bool) {
	digits, groups := 0, 0 // digits since the last separator
	for i, r := range text {
		switch {
		case '0' <= r && r <= '9':
			plain, digits = append(plain, byte(r)), digits+1
		case r != rune(mark) && strings.ContainsRune(".,'’ \u00a0\u202f\u2009", r):
			if digits < 1+min(groups, 1) || digits > 3 || plain[0] == '0' {
				return nil, false
			}
			digits, groups = 0, groups+1
		case r == rune(mark) || digits > 0:
			fortran := strings.Replace(text[i:], "D", "e", 1)
			return append(plain, fortran...), groups == 0 || digits == 3
		default:
			return nil, false
		}
	}
	return plain, groups == 0 || digits == 3
}

func startsWithDigit(text string) bool { return text != "" && text[0]-'0' <= 9 }

// splitWords returns the runs of letters in a name, in lower case.
func splitWords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
}

// extractLetters returns a name's letters in lower case: "Trade_Date" gives "tradedate".
func extractLetters(name string) string { return strings.Join(splitWords(name), "") }

// isAmong reports whether a word is in a list that spaces separate.
func isAmong(word, list string) bool {
	return word != "" && strings.Contains(list, word) && slices.Contains(strings.Fields(list), word)
}
