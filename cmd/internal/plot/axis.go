package plot

import (
	"math"
	"strconv"
	"strings"
)

// An Axis describes one direction of a [Chart]. Its range is that of the data.
type Axis struct {
	Title   string
	Log     bool     // logarithmic; values that are not positive are left out
	Reverse bool     // large values first
	Zero    bool     // include 0 in the range, and draw a line there
	Whole   bool     // put ticks on whole numbers only
	Labels  []string // names of the values 0, 1, 2…, such as dates, to show instead of numbers
}

// A scale maps an axis's values to pixels.
type scale struct {
	Axis
	low, high float64 // the range, after any logarithm
	from, to  float64 // the pixels of low and high
}

type tick struct {
	value float64
	label string
}

// newScale returns a scale whose range holds the values, extended by paddingFraction at each end.
func newScale(axis Axis, values [][]float64, paddingFraction float64) scale {
	s := scale{Axis: axis, low: math.Inf(1), high: math.Inf(-1)}
	if axis.Zero {
		values = append(values, []float64{0})
	}
	for _, list := range values {
		for _, value := range list {
			if v := s.transformValue(value); isFinite(v) {
				s.low, s.high = min(s.low, v), max(s.high, v)
			}
		}
	}
	switch size := max(math.Abs(s.low), math.Abs(s.high)); {
	case s.low > s.high:
		s.low, s.high = 0, 1
	case size < 1e-250 || s.Log && s.high-s.low < 1e-9:
		s.low, s.high = s.low-1, s.high+1
	case s.high-s.low < 1e-12*size:
		s.low, s.high = s.low-size/10, s.high+size/10
	}
	padding := paddingFraction * (s.high - s.low)
	if !axis.Zero || s.low != 0 {
		s.low -= padding
	}
	s.high += padding
	return s
}

// transformValue returns value on the scale along which pixels are evenly spaced, or NaN if it cannot be drawn.
func (s scale) transformValue(value float64) float64 {
	switch {
	case math.Abs(value) > 1e250 || s.Log && value < 1e-250: // a range that reached it could overflow
		return math.NaN()
	case s.Log:
		return math.Log10(value)
	}
	return value
}

func (s *scale) setPixelRange(from, to float64) {
	s.from, s.to = from, to
	if s.Reverse {
		s.from, s.to = to, from
	}
}

func (s scale) mapToPixel(value float64) float64 {
	return s.from + (s.transformValue(value)-s.low)/(s.high-s.low)*(s.to-s.from)
}

// buildTicks returns round values in the range, at least gap pixels apart.
func (s scale) buildTicks(gap float64) []tick {
	count := max(math.Abs(s.to-s.from)/gap, 2)
	switch {
	case s.Labels != nil:
		return s.buildLabelTicks()
	case s.Log && s.high-s.low >= 1:
		return s.buildLogTicks(count)
	case s.Log:
		return buildLinearTicks(math.Pow(10, s.low), math.Pow(10, s.high), count/2, s.Whole) // their spacing shrinks at the high end
	}
	return buildLinearTicks(s.low, s.high, count, s.Whole)
}

// roundUpStep returns the smallest of 1, 2 or 5 times a power of ten that is at least minStep.
func roundUpStep(minStep float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(minStep)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*power >= minStep {
			return multiple * power
		}
	}
	return 10 * power
}

func buildLinearTicks(low, high, count float64, isInteger bool) (ticks []tick) {
	step := roundUpStep((high - low) / count)
	if math.Floor(high/step)-math.Ceil(low/step) < 1 { // one tick gives no sense of scale
		step = roundUpStep(step / 2.6)
	}
	if isInteger {
		step = max(step, 1)
	}
	for i := math.Ceil(low/step - 1e-9); i <= high/step+1e-9; i++ {
		ticks = append(ticks, tick{i * step, formatTick(i*step, step, max(-low, high))})
	}
	return ticks
}

// formatTick writes a multiple of step, on an axis whose largest magnitude is size.
func formatTick(value, step, size float64) string {
	if value == 0 {
		return "0"
	}
	if size >= 1e15 || size < 1e-4 {
		return strings.Replace(strconv.FormatFloat(value, 'g', 12, 64), "-", "−", 1)
	}
	suffix := ""
	for _, name := range []string{"k", "M", "bn", "tn"} {
		if size >= 1e4 && step >= 100 || suffix != "" && size >= 1e3 && step >= 10 {
			value, step, size, suffix = value/1e3, step/1e3, size/1e3, name
		}
	}
	decimals := max(0, -int(math.Floor(math.Log10(step)+1e-9)))
	return strings.Replace(strconv.FormatFloat(value, 'f', decimals, 64), "-", "−", 1) + suffix
}

func (s scale) buildLogTicks(count float64) (ticks []tick) {
	multiples, decades := []float64{1}, math.Ceil((s.high-s.low)/count)
	if 3*(s.high-s.low) <= count {
		multiples = []float64{1, 2, 5}
	} else if 2*(s.high-s.low) <= max(count, 4) {
		multiples = []float64{1, 3}
	}
	for exponent := decades * math.Floor(s.low/decades); exponent <= s.high; exponent += decades {
		for _, multiple := range multiples {
			value := multiple * math.Pow(10, exponent)
			if v := s.transformValue(value); s.low <= v && v <= s.high {
				ticks = append(ticks, tick{value, formatTick(value, value, value)})
			}
		}
	}
	return ticks
}
