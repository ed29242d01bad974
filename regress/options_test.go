package regress

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/varfit/varfit/norm"
)

func TestOptionErrorsNameFieldValueAndConstraint(t *testing.T) {
	x, one := drawNormal(rand.New(rand.NewPCG(1, 1)), 20, 2), []float64{1}
	for expected, options := range map[string]Options{
		"Structure is dense; it must be auto, sparse,":       {Structure: "dense"},
		"Structure is ar; it has own lags":                   {Structure: OwnLags},
		"Lambda is -1; it must be between 0 and":             {Lambda: []float64{-1}},
		"Radius is NaN; it must be between 0 and":            {Radius: []float64{math.NaN()}},
		"Lambda is 1; it cannot be combined with Radius":     {Lambda: one, Radius: one},
		"Lambda is 1; it must be two values":                 {Structure: SparseLowRank, Lambda: one},
		"Radius is 1; it must be unset for structure none":   {Structure: None, Radius: one},
		"Groups is pair; it does not apply to structure":     {Structure: Sparse, Groups: ByPair},
		"Groups is source; it must be pair or equation":      {Structure: Hierarchical, Groups: BySource},
		"Alpha is 2; it must be above 0 and at most 1":       {Alpha: 2},
		"Alpha is 0.5; it does not apply to structure group": {Structure: Group, Alpha: 0.5},
		"Tolerance is 1; it must be above 0 and below 1":     {Tolerance: 1},
		"Folds is -1; it must not be negative":               {Folds: -1},
		"OwnLags is -1; it must not be negative":             {OwnLags: new(-1)},
		"OwnLags is 1; it applies only to a time series":     {OwnLags: new(1)},
		"Relax is 1; it cannot be combined with Plain":       {Plain: true, Relax: new(1.0)},
		"Relax is 2; it must be between 0 and 1":             {Relax: new(2.0)},
		"Decay is 11; it must be between 0 and 10":           {Decay: new(11.0)},
		"Decay is 1; it does not apply to structure lowrank": {Structure: LowRank, Decay: new(1.0)},
		"Structure is group; it must be unset with Norm":     {Structure: Group, Norm: norm.L1{}},
		"it must have a Prox method":                         {Norm: projectionOnly{norm.L1{}}, Lambda: one},
		"it must have a Dual method":                         {Norm: proxOnly{norm.L1{}}},
	} {
		_, err := Fit(t.Context(), x, x, options)
		if !errors.As(err, new(*OptionError)) || !strings.Contains(err.Error(), expected) {
			t.Errorf("error is %v, expected %q", err, expected)
		}
	}
}
