package file

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/varfit/varfit/panel"
)

// MissingCode is a number, such as -999, that plainly stands for a missing value.
type MissingCode struct {
	Value  float64
	Count  int
	Series []string // in which it is plain
}

// The least magnitudes of customary codes.
const minNegativeCode, minPositiveCode = 9, 99

// MissingCodes returns the customary codes that are a series' least or greatest value and lie far from
// all its others, or are negative in a series that otherwise never is.
func MissingCodes(p *panel.Panel) (codes []MissingCode) {
	rows, series := p.Dims()
	minimum, maximum := make([]float64, series), make([]float64, series)
	for i := range rows {
		for j, v := range p.Values.RawRowView(i) {
			if v <= -minNegativeCode || v >= minPositiveCode {
				if v < minimum[j] {
					minimum[j] = v
				} else if v > maximum[j] {
					maximum[j] = v
				}
			}
		}
	}
	for j, name := range p.Names {
		for _, v := range []float64{minimum[j], maximum[j]} {
			code, minCount := matchCustomaryCode(v)
			if minCount == 0 {
				continue
			}
			if count := countOutlying(p, j, v); count >= minCount {
				k := slices.IndexFunc(codes, func(c MissingCode) bool { return c.Value == code })
				if k < 0 {
					k, codes = len(codes), append(codes, MissingCode{Value: code})
				}
				codes[k].Count, codes[k].Series = codes[k].Count+count, append(codes[k].Series, name)
			}
		}
	}
	return codes
}

// matchCustomaryCode returns the code that v is, as it would be typed, and how often it must occur to be
// believed; 0 if v is no code.
func matchCustomaryCode(v float64) (code float64, minCount int) {
	if v > -minNegativeCode && v < minPositiveCode {
		return v, 0
	}
	if float64(float32(v)) == v {
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', -1, 32), 64)
	}
	digits := strings.Replace(strconv.FormatFloat(math.Abs(v), 'f', -1, 64), ".", "", 1)
	switch nines := strings.Trim(digits, "9") == ""; {
	case nines && (v <= -99 || v >= 9999), v == -999.25, v == -32768, v == -32767, math.Abs(v) == 1e20, math.Abs(v) == 1e30, math.Abs(v/9.96921e36-1) < 1e-6:
		return v, 1
	case nines, v == -200, v == -1000, v == -888, v == -777, v == -8888, v == -7777:
		return v, 3
	default:
		return v, 0
	}
}

// countOutlying returns how often an extreme value occurs in series j, or 0 if it could be one of its values.
func countOutlying(p *panel.Panel, j int, extreme float64) (count int) {
	rows, _ := p.Dims()
	minimum, maximum, others := math.Inf(1), math.Inf(-1), 0
	isOtherCode := func(v float64) bool { // such as -999 beside -9999
		if math.Signbit(v) != math.Signbit(extreme) || math.Abs(v) < 999 {
			return false
		}
		_, minCount := matchCustomaryCode(v)
		return minCount == 1
	}
	for i := range rows {
		if v := p.Values.At(i, j); v == extreme {
			count++
		} else if !math.IsNaN(v) && !isOtherCode(v) {
			minimum, maximum, others = min(minimum, v), max(maximum, v), others+1
		}
	}
	gap, spread := max(minimum-extreme, extreme-maximum), maximum-minimum
	if spread > 0 && others >= 3 && (extreme < 0 && (minimum >= 0 || gap > spread) || gap > 3*spread) {
		return count
	}
	return 0
}

// parseNumericNA returns the entries of NA that are numbers.
func (o *Options) parseNumericNA(mark byte) (codes []float64) {
	for _, text := range o.NA {
		if v, err := strconv.ParseFloat(text, 64); err == nil {
			codes = append(codes, v)
		} else if v, ok := parseNumber(text, mark); ok {
			codes = append(codes, v)
		}
	}
	return codes
}

// isCode reports whether v is one of the codes, perhaps after conversion to float32.
func isCode(codes []float64, v float64) bool {
	return slices.ContainsFunc(codes, func(code float64) bool { return v == code || v == float64(float32(code)) })
}
