package varfit

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
)

// Comparison measures the distance of a fit's Γ from a known one. Norms are Frobenius norms, and a ratio with
// nothing to divide by is NaN.
type Comparison struct {
	Error    float64 // ‖Γ − Γ*‖
	Relative float64 // ‖Γ − Γ*‖/‖Γ*‖

	SparseRelative  float64 // the same for the sparse part, which is all that is not of low rank
	LowRankRelative float64 // and for the low-rank part

	// The rates count the entries of the sparse parts.
	TruePositiveRate   float64 // the share of the true nonzeros that the fit has
	FalseAlarmRate     float64 // the share of the true zeros that the fit has as nonzeros
	FalseDiscoveryRate float64 // the share of the fit's nonzeros that are true zeros
}

// Compare scores a fit against the truth. Series are matched by name, and the lags that one model
// lacks are zero in it. It fails unless the two have the same series, with the same transforms.
func Compare(fit, truth *Model) (Comparison, error) {
	indexes, err := matchSeries(fit, truth)
	if err != nil {
		return Comparison{}, err
	}
	if fit, err = convertToLags(fit); err != nil {
		return Comparison{}, err
	}
	if truth, err = convertToLags(truth); err != nil {
		return Comparison{}, err
	}
	lags, identity := max(fit.Lags(), truth.Lags()), make([]int, len(indexes))
	for j := range identity {
		identity[j] = j
	}
	sparse, trueSparse := permuteEntries(fit.SparsePart(), indexes, lags), permuteEntries(truth.SparsePart(), identity, lags)
	low, trueLow := permuteEntries(fit.LowRankPart(), indexes, lags), permuteEntries(truth.LowRankPart(), identity, lags)

	truePositives := 0.0
	for k, v := range sparse {
		if v != 0 && trueSparse[k] != 0 {
			truePositives++
		}
	}
	selectedCount, trueCount := float64(fit.Nonzeros()), float64(truth.Nonzeros())
	c := Comparison{
		SparseRelative:     divideOrNaN(floats.Distance(sparse, trueSparse, 2), linalg.Length(trueSparse)),
		LowRankRelative:    divideOrNaN(floats.Distance(low, trueLow, 2), linalg.Length(trueLow)),
		TruePositiveRate:   divideOrNaN(truePositives, trueCount),
		FalseAlarmRate:     divideOrNaN(selectedCount-truePositives, float64(len(sparse))-trueCount),
		FalseDiscoveryRate: divideOrNaN(selectedCount-truePositives, selectedCount),
	}
	total, trueTotal := floats.AddTo(low, low, sparse), floats.AddTo(trueLow, trueLow, trueSparse)
	c.Error = floats.Distance(total, trueTotal, 2)
	c.Relative = divideOrNaN(c.Error, linalg.Length(trueTotal))
	return c, nil
}

// matchSeries returns the index of each of the fit's series among the truth's.
func matchSeries(fit, truth *Model) ([]int, error) {
	if fit == nil || truth == nil {
		return nil, errors.New("a comparison needs two models")
	}
	if len(fit.Series) != len(truth.Series) {
		return nil, fmt.Errorf("the fit has %d series and the truth has %d", len(fit.Series), len(truth.Series))
	}
	names, indexes := truth.Names(), make([]int, len(fit.Series))
	for j, s := range fit.Series {
		indexes[j] = slices.Index(names, s.Name)
		if indexes[j] < 0 {
			return nil, fmt.Errorf("the truth has no series %s", s.Name)
		}
		if expected := truth.Series[indexes[j]].Transform; s.Transform != expected {
			return nil, fmt.Errorf("series %s has the transform %v in the fit and %v in the truth, so their coefficients mean different things; "+
				"fit with the truth's transforms", s.Name, s.Transform, expected)
		}
	}
	return indexes, nil
}

// permuteEntries returns the entries of gamma, which may be nil, padded to the lag order and with series j moved to indexes[j].
func permuteEntries(gamma *mat.Dense, indexes []int, lags int) []float64 {
	source, d := linalg.From(gamma), len(indexes)
	permuted := linalg.New(lags*d, d)
	for i := range source.Rows {
		row := permuted.Row(i/d*d + indexes[i%d])
		for j, v := range source.Row(i) {
			row[indexes[j]] = v
		}
	}
	return permuted.Data
}

func divideOrNaN(numerator, denominator float64) float64 {
	if denominator == 0 {
		return math.NaN()
	}
	return numerator / denominator
}

// convertToLags returns a copy of the model whose coefficients are its effects by lag.
func convertToLags(m *Model) (converted *Model, err error) {
	converted = new(*m)
	converted.Coefficients, err = m.ComputeLagCoefficients()
	return converted, err
}
