package network

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/parallel"
)

// DefaultFrequencies is the default number of frequencies: multiples of 1/128 cycle a row.
const DefaultFrequencies = 65

// SpectrumOptions configure [Analysis.ComputeSpectrum]. The zero value gives every pair.
type SpectrumOptions struct {
	Frequencies int      // the number of equally spaced frequencies from 0 to 0.5; 0 is DefaultFrequencies
	From, To    []string // the causes and the effects; nil for all
}

// Check returns a *regress.OptionError if the options are out of range.
func (o SpectrumOptions) Check() error {
	if o.Frequencies < 0 || o.Frequencies == 1 || o.Frequencies > maxSteps {
		return &option.Error{Field: "Frequencies", Value: o.Frequencies, Constraint: fmt.Sprintf("must be between 2 and %d", maxSteps)}
	}
	return nil
}

// Spectrum is the connectivity of the transformed series: one From × To matrix of each measure for each frequency.
// All lie between 0 and 1. DTF and Coherence are NaN at a frequency where the VAR has a unit root.
type Spectrum struct {
	From, To    []string
	Frequencies []float64 // in cycles a row
	// PDC is the partial directed coherence (Baccalá and Sameshima, 2001): direct effects only. Its squares
	// sum to 1 over the effects of a cause.
	PDC []*mat.Dense
	// DTF is the directed transfer function (Kamiński and Blinowska, 1991): direct and indirect effects.
	// Its squares sum to 1 over the causes of an effect.
	DTF []*mat.Dense
	// Coherence is the magnitude-squared coherence, which is symmetric and includes contemporaneous correlation.
	Coherence []*mat.Dense
}

// ComputeSpectrum returns the VAR's connectivity by frequency.
//
// It fails on bad options (*regress.OptionError), a result too large for memory, or cancellation.
func (a *Analysis) ComputeSpectrum(ctx context.Context, o SpectrumOptions) (*Spectrum, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	causes, err := findSeries(a.names, o.From, "Cause")
	if err != nil {
		return nil, err
	}
	effects, err := findSeries(a.names, o.To, "Effect")
	if err != nil {
		return nil, err
	}
	count, seriesCount := cmp.Or(o.Frequencies, DefaultFrequencies), len(a.names)
	const workingCopies = 16 // of a series × series matrix, for each worker
	cellCount := 3*float64(count)*float64(len(causes))*float64(len(effects)) + workingCopies*float64(parallel.Workers(count)*seriesCount)*float64(seriesCount)
	if err := limit.Check(8*cellCount, fmt.Sprintf("spectra of %d pairs", len(causes)*len(effects))); err != nil {
		return nil, err
	}
	fit, err := a.getResult(ctx)
	if err != nil {
		return nil, err
	}
	byLag := fit.Coefficients
	if a.hasSmoothing() {
		if byLag, err = a.model.ComputeLagCoefficients(); err != nil {
			return nil, err
		}
	}
	coefficients := linalg.From(byLag.Total())
	s := &Spectrum{From: list.Pick(a.names, causes), To: list.Pick(a.names, effects), Frequencies: floats.Span(make([]float64, count), 0, 0.5),
		PDC: make([]*mat.Dense, count), DTF: make([]*mat.Dense, count), Coherence: make([]*mat.Dense, count)}
	covariance, deviations := getCovarianceRows(&fit.Innovations, list.Range(0, seriesCount), seriesCount), computeDeviations(fit)
	selectPairs := func(m linalg.Matrix) *mat.Dense { return gatherColumns(gatherRows(m, causes), effects).Dense() }
	return s, parallel.Try(ctx, count, func(_, k int) error {
		polynomial := evaluateLagPolynomial(coefficients, seriesCount, s.Frequencies[k])
		transfer := polynomial.invert(deviations)
		s.PDC[k] = selectPairs(normalizeRows(polynomial.computeModuli()))
		s.DTF[k] = selectPairs(normalizeRows(transfer.computeModuli().Transposed()).Transposed())
		s.Coherence[k] = computeCoherence(transfer, covariance, causes, effects).Dense()
		return nil
	})
}

// evaluateLagPolynomial returns I − Σ_k Γ_k·exp(−2πi·k·frequency), with a row for each cause and a column for each effect.
func evaluateLagPolynomial(gamma linalg.Matrix, seriesCount int, frequency float64) complexMatrix {
	m := complexMatrix{linalg.NewIdentity(seriesCount), linalg.New(seriesCount, seriesCount)}
	for lag := 1; lag*seriesCount <= gamma.Rows; lag++ {
		sin, cos := math.Sincos(2 * math.Pi * frequency * float64(lag))
		block := gamma.Data[(lag-1)*len(m.re.Data):][:len(m.re.Data)]
		linalg.Axpy(-cos, block, m.re.Data)
		linalg.Axpy(sin, block, m.im.Data)
	}
	return m
}

// normalizeRows scales each row of m to length 1, and returns m.
func normalizeRows(m linalg.Matrix) linalg.Matrix {
	for i := range m.Rows {
		floats.Scale(1/linalg.Length(m.Row(i)), m.Row(i))
	}
	return m
}

// computeCoherence returns |S_ij|²/(S_ii·S_jj) for causes i and effects j, where S = Hᴴ·Σ·H is the spectral
// density of the transfer matrix H.
func computeCoherence(transfer complexMatrix, covariance linalg.Matrix, causes, effects []int) linalg.Matrix {
	weighted := complexMatrix{linalg.Mul(covariance, transfer.re), linalg.Mul(covariance, transfer.im)}
	powers := make([]float64, covariance.Rows)
	for i := range powers {
		for j := range powers {
			powers[j] += transfer.re.At(i, j)*weighted.re.At(i, j) + transfer.im.At(i, j)*weighted.im.At(i, j)
		}
	}
	left, right := transfer.gatherColumns(causes), weighted.gatherColumns(effects)
	density := complexMatrix{linalg.MulTN(left.re, right.re), linalg.MulTN(left.re, right.im)}
	linalg.Gemm(density.re, 1, left.im, true, right.im, false, 1)
	linalg.Gemm(density.im, -1, left.im, true, right.re, false, 1)
	coherence := density.computeModuli()
	for row, i := range causes {
		for column, j := range effects {
			modulus := coherence.At(row, column)
			coherence.Set(row, column, min(1, modulus/powers[i]*modulus/powers[j]))
			if i == j && !math.IsNaN(coherence.At(row, column)) {
				coherence.Set(row, column, 1) // exactly, whatever the order of the sums
			}
		}
	}
	return coherence
}
