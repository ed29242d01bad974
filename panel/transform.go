package panel

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Transform turns a series into one that is stationary. Its value is the code that FRED-MD and
// FRED-QD give it (McCracken and Ng, 2016).
type Transform int

// The transforms of a series x.
const (
	Auto        Transform = iota // not yet chosen; applied as None
	None                         // x
	Diff                         // Δx
	Diff2                        // Δ²x
	Log                          // log x
	LogDiff                      // Δ log x
	LogDiff2                     // Δ² log x
	PercentDiff                  // Δ(x/previous − 1)
)

var transformNames = [...]string{"auto", "none", "diff", "diff2", "log", "logdiff", "logdiff2", "pctdiff"}

// ParseTransform returns the transform with the given name, in any letter case.
func ParseTransform(name string) (Transform, error) {
	if code := slices.Index(transformNames[:], strings.ToLower(strings.TrimSpace(name))); code >= 0 {
		return Transform(code), nil
	}
	return Auto, fmt.Errorf("unknown transform %q: choose from %s", name, strings.Join(transformNames[:], ", "))
}

func (t Transform) String() string {
	if t < Auto || t > PercentDiff {
		return fmt.Sprintf("Transform(%d)", int(t))
	}
	return transformNames[t]
}

// MarshalText returns the transform's name.
func (t Transform) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText is ParseTransform.
func (t *Transform) UnmarshalText(name []byte) (err error) {
	*t, err = ParseTransform(string(name))
	return err
}

// Order returns how many leading values the transform loses: 0, 1 or 2.
func (t Transform) Order() int {
	switch t {
	case Diff, LogDiff:
		return 1
	case Diff2, LogDiff2, PercentDiff:
		return 2
	default:
		return 0
	}
}

// Logged reports whether the transform takes logarithms.
func (t Transform) Logged() bool { return t == Log || t == LogDiff || t == LogDiff2 }

// DomainError is a value that a transform cannot take.
type DomainError struct {
	Transform Transform
	Position  int // in the slice given to Apply
	Value     float64
}

func (e *DomainError) Error() string {
	if e.Transform.Logged() {
		return fmt.Sprintf("the transform %v needs positive values, and met %g", e.Transform, e.Value)
	}
	return fmt.Sprintf("the transform %v divides by the previous value, and met 0", e.Transform)
}

// Apply writes the transform of x, one run of one series, to dst, which has x's length and may be x.
// The first Order values, and any that depend on a NaN, are NaN. Where a log meets a value ≤ 0 or
// a ratio meets 0, it returns a *DomainError and leaves dst alone.
func (t Transform) Apply(dst, x []float64) error {
	if len(dst) != len(x) {
		return fmt.Errorf("there is room for %d values, not %d", len(dst), len(x))
	}
	for i, v := range x {
		if v <= 0 && (t.Logged() || t == PercentDiff && v == 0 && i+1 < len(x) && !math.IsNaN(x[i+1])) {
			return &DomainError{t, i, v}
		}
	}
	copy(dst, x)
	if t.Logged() {
		for i, v := range dst {
			dst[i] = math.Log(v)
		}
	}
	for pass := range t.Order() {
		previous := math.NaN()
		for i, v := range dst {
			if t == PercentDiff && pass == 0 {
				dst[i] = v/previous - 1
			} else {
				dst[i] = v - previous
			}
			previous = v
		}
	}
	return nil
}

// Undo returns the level whose transformed value is v, given the two levels before it.
// Only the last Order of those are used.
func (t Transform) Undo(v, previous, beforeThat float64) float64 {
	switch t {
	case Diff:
		return previous + v
	case Diff2:
		return previous + (previous - beforeThat) + v
	case Log:
		return math.Exp(v)
	case LogDiff:
		return previous * math.Exp(v)
	case LogDiff2:
		return previous * (previous / beforeThat) * math.Exp(v)
	case PercentDiff:
		return previous * (previous/beforeThat + v)
	default:
		return v
	}
}

// ApplyToLevel is the inverse of Undo: it returns the transformed value of a level, given the two levels before it.
func (t Transform) ApplyToLevel(level, previous, beforeThat float64) float64 {
	switch t {
	case Diff:
		return level - previous
	case Diff2:
		return (level - previous) - (previous - beforeThat)
	case PercentDiff:
		return level/previous - previous/beforeThat
	case Log, LogDiff, LogDiff2:
		return t.RemoveLog().ApplyToLevel(math.Log(level), math.Log(previous), math.Log(beforeThat))
	default:
		return level
	}
}

// RemoveLog returns the transform with the same differences and no logarithm.
func (t Transform) RemoveLog() Transform {
	if t.Logged() {
		return t - Log + None
	}
	return t
}
