package file

import (
	"strings"
	"time"
)

var (
	timeInterval = compileLazily(`^(\d\d?:\d\d) ?[-–] ?\d\d?:\d\d$`)
	elapsedTime  = compileLazily(`^(?:(\d{1,4}) days?,? )?(\d{1,6})(:\d\d:\d\d(?:[.,]\d+)?)$`)
)

// parseTimeCell reads a cell that has no date: a time of day, the start of an interval such as
// 00:00-01:00, or an elapsed time such as 36:00:00 or pandas' 1 days 12:00:00.
func parseTimeCell(text string) (timestamp, bool) {
	if !startsWithDigit(text) {
		return timestamp{}, false
	}
	if strings.ContainsAny(text, "-–") {
		if match := timeInterval().FindStringSubmatch(text); match != nil {
			text = match[1]
		}
	}
	if s, ok := parseClock(text); ok {
		return s, true
	}
	match := elapsedTime().FindStringSubmatch(text)
	if match == nil {
		return timestamp{}, false
	}
	s, ok := parseClock("0" + match[3])
	days, _ := parseLeadingNumber(match[1])
	hours, _ := parseLeadingNumber(match[2])
	s.clock += time.Duration(24*days+hours) * time.Hour
	return s, ok
}

// cutClock splits a date from the time of day after it.
func cutClock(text string) (date, clock string) {
	for i := 6; i+3 < len(text); i++ {
		if (text[i] != ' ' && text[i] != 'T' && text[i] != '_' && (text[i] != ':' || i > len("01JAN2020") || startsWithDigit(text[2:]) || !startsWithDigit(text))) || !startsWithDigit(text[i+1:]) {
			continue
		}
		_, length := parseLeadingNumber(text[i+1:])
		rest := text[i+1+length:]
		if length <= 2 && (strings.HasPrefix(rest, ":") || strings.Count(rest, ".") == 2 && rest[0] == '.') || length == 6 {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

// parseClock reads a time of day, such as 9:30, 18.00.00 or 6:00:00.5 PM, and any time zone after it.
func parseClock(text string) (s timestamp, ok bool) {
	var parts [3]int
	if whole, length := parseLeadingNumber(text); length == 6 {
		parts, text = [3]int{whole / 10000, whole / 100 % 100, whole % 100}, text[length:]
	} else if length == 1 || length == 2 {
		parts[0], text = whole, text[length:]
		found := 1
		for ; found < 3 && len(text) >= 3 && (text[0] == ':' || text[0] == '.'); found++ {
			if parts[found], length = parseLeadingNumber(text[1:]); length != 2 {
				return s, false
			}
			text = text[3:]
		}
		if found == 1 {
			return s, false
		}
	} else {
		return s, false
	}
	if len(text) > 1 && (text[0] == '.' || text[0] == ',') {
		fraction, length := parseLeadingNumber(text[1:])
		for range 9 - length {
			fraction *= 10
		}
		s.clock, text = time.Duration(fraction), text[1+length:]
	}
	text = strings.TrimSpace(text)
	if len(text) >= 2 && (strings.EqualFold(text[:2], "am") || strings.EqualFold(text[:2], "pm")) && parts[0] <= 12 {
		if parts[0] %= 12; text[0]|0x20 == 'p' {
			parts[0] += 12
		}
		text = strings.TrimSpace(text[2:])
	}
	s.clock += time.Duration(parts[0]*3600+parts[1]*60+parts[2]) * time.Second
	if ok = text == ""; !ok {
		s.offset, ok = parseZone(text)
	}
	return s, ok && s.clock <= 24*time.Hour && parts[1] < 60 && parts[2] <= 60
}

// offsetsByZone has the hours east of UTC of unambiguous abbreviations, other than North America's.
var offsetsByZone = map[string]float64{
	"": 0, "Z": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "SAST": 2, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9,
	"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}

// parseZone reads Z, +01:00, -0500, GMT+2 or a common abbreviation, as seconds east of UTC.
func parseZone(text string) (int32, bool) {
	text = strings.TrimPrefix(strings.TrimPrefix(strings.ToUpper(text), "UTC"), "GMT")
	if hours, ok := offsetsByZone[text]; ok {
		return int32(hours * 3600), true
	}
	if zone := strings.IndexByte("ECMP", text[0]); zone >= 0 && (text[1:] == "ST" || text[1:] == "DT") { // North America
		return int32(strings.Count(text, "D")-5-zone) * 3600, true
	}
	digits := strings.Replace(text[1:], ":", "", 1)
	value, length := parseLeadingNumber(digits)
	if length <= 2 {
		value *= 100
	}
	offset := int32(value/100*3600 + value%100*60)
	if text[0] == '-' {
		offset = -offset
	}
	return offset, (text[0] == '+' || text[0] == '-') && length > 0 && length == len(digits) && value <= 1500 && value%100 < 60
}
