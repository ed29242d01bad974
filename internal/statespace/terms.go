package statespace

import (
	"fmt"
	"math"
	"slices"
)

// Terms are the unpenalized predictors of every equation, in this order.
type Terms struct {
	Exogenous []string
	Trend     bool // the row's number within its run
	Season    int  // the length of the cycle, or 0
}

// A cycle of up to MaxDummyPeriod rows has a dummy for each season but the first. A longer one has harmonicCount harmonics.
const (
	MaxDummyPeriod = 24
	harmonicCount  = 4
)

func (t Terms) countSeasonal() int {
	if t.Season > MaxDummyPeriod {
		return 2 * harmonicCount
	}
	return max(0, t.Season-1)
}

// Count returns the number of terms.
func (t Terms) Count() int {
	if t.Trend {
		return len(t.Exogenous) + 1 + t.countSeasonal()
	}
	return len(t.Exogenous) + t.countSeasonal()
}

// Names returns a name for each term.
func (t Terms) Names() []string {
	names := slices.Clone(t.Exogenous)
	if t.Trend {
		names = append(names, "(trend)")
	}
	for k := range t.countSeasonal() {
		if t.Season > MaxDummyPeriod {
			names = append(names, fmt.Sprintf("(%s %d)", [2]string{"sine", "cosine"}[k%2], k/2+1))
		} else {
			names = append(names, fmt.Sprintf("(season %d)", k+2))
		}
	}
	return names
}

// Evaluate writes the terms of one row to the start of dst. exogenous starts with that row's exogenous values.
func (t Terms) Evaluate(dst, exogenous []float64, at Time) {
	dst = dst[copy(dst, exogenous[:len(t.Exogenous)]):]
	if t.Trend {
		dst[0] = float64(at.GetIndex() + 1)
		dst = dst[1:]
	}
	if t.Season == 0 {
		return
	}
	phase := at.getTermPhase(t.Season)
	clear(dst[:t.countSeasonal()])
	if t.Season > MaxDummyPeriod {
		for k := range harmonicCount {
			dst[2*k], dst[2*k+1] = math.Sincos(2 * math.Pi * float64((k+1)*phase) / float64(t.Season))
		}
	} else if phase > 0 {
		dst[phase-1] = 1
	}
}
