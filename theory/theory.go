// Package theory computes the bounds of Lv, Cui and Liu (2021) for a model, and the sample size
// that a fit of it needs.
//
// For a stable VAR, PGD with the step 1/κmax and the true radius obeys
//
//	‖Γ_k − Γ*‖ ≤ ρᵏ‖Γ_0 − Γ*‖ + ξ/(1−ρ),  ρ = 1 − κmin/κmax + Cω/√n,  ξ = C′√(‖Σe‖/κmax)·ω/√n
//
// with high probability, and AltPGD likewise. The constants are unknown, so [Analyze] gives rates
// and scales, and a [Simulation] gives errors and numbers of rows.
package theory

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/regress"
)

// Analysis holds the quantities of the theorems for one model, taken as the truth. Unless its fit
// was plain, each series is measured in standard deviations of its innovations, which makes the result scale invariant.
type Analysis struct {
	Spectrum // NaN if the model is not stable

	// Widths has the Gaussian width of each part that is not zero, the sparse one first.
	Widths []PartWidth
	// Incoherence is that between the two parts, or NaN if there are not two.
	Incoherence float64

	CoefficientNorm float64 // ‖Γ‖, the Frobenius norm
	InnovationNorm  float64 // ‖Σe‖, the largest eigenvalue of the innovation covariance

	// Caveats describes, in sentences, where the model violates the theorems' assumptions.
	Caveats []string
}

// PartWidth is the Gaussian width of one part of Γ.
type PartWidth struct {
	Name  string
	Width float64
}

// Analyze computes the theorems' quantities. The seed is that of the widths' Monte Carlo. A model
// that the theorems do not cover is no error: see Caveats. It fails on a corrupt model, on one too
// large for memory, and when ctx ends.
func Analyze(ctx context.Context, m *varfit.Model, seed uint64) (*Analysis, error) {
	m, err := standardizeModel(m)
	if err != nil {
		return nil, err
	}
	a := &Analysis{Spectrum: Spectrum{math.NaN(), math.NaN()}, Incoherence: math.NaN(), CoefficientNorm: linalg.Length(linalg.From(m.Total()).Data)}
	if m.SpectralRadius < 1 {
		if a.Spectrum, err = ComputeSpectrum(ctx, m); err != nil {
			return nil, err
		}
	}
	innovations := buildCovariance(m)
	a.InnovationNorm = linalg.TopEigenvalue(innovations.Rows, func(dst, x []float64) { linalg.MulVec(dst, innovations, x) })
	for _, part := range ListParts(m) {
		width, err := part.Width(ctx, seed)
		if err != nil {
			return nil, err
		}
		if width > 0 {
			a.Widths = append(a.Widths, PartWidth{part.Name, width})
		}
	}
	if len(a.Widths) == 2 {
		a.Incoherence = computeIncoherence(&m.Coefficients)
	}
	a.Caveats = a.listCaveats(m)
	return a, nil
}

// Width returns ω, the sum of the parts' widths.
func (a *Analysis) Width() (sum float64) {
	for _, part := range a.Widths {
		sum += part.Width
	}
	return sum
}

// Applies reports whether the theorems bound anything: the model is stable, its innovation covariance
// is not singular, and Γ is not zero. Otherwise the methods below return NaN.
func (a *Analysis) Applies() bool { return a.Min > 0 && !math.IsInf(a.Max, 1) && len(a.Widths) > 0 }

// getConditionNumber returns κmax/κmin.
func (a *Analysis) getConditionNumber() float64 {
	if !a.Applies() {
		return math.NaN()
	}
	return a.Max / a.Min
}

// Contraction returns 1 − κmin/2κmax, the upper bound on the ratio of successive errors in a large
// sample (equations 49 and 72 of the paper's supplement).
func (a *Analysis) Contraction() float64 { return 1 - 1/(2*a.getConditionNumber()) }

// LimitContraction returns what the bound on the contraction tends to as the rows grow:
// 1 − κmin/κmax for one part, and 1 − 3κmin/4κmax for two.
func (a *Analysis) LimitContraction() float64 {
	if len(a.Widths) == 2 {
		return 1 - 0.75/a.getConditionNumber()
	}
	return 1 - 1/a.getConditionNumber()
}

// RowScale returns (ω·κmax/κmin)². The theorems hold beyond an unknown multiple of this number of rows.
func (a *Analysis) RowScale() float64 { return math.Pow(a.Width()*a.getConditionNumber(), 2) }

// ErrorScale returns (κmax/κmin)·√(‖Σe‖/κmax)·ω/√rows over ‖Γ‖. The relative error is at most an
// unknown multiple of it.
func (a *Analysis) ErrorScale(rows int) float64 {
	return a.getConditionNumber() * math.Sqrt(a.InnovationNorm/a.Max/float64(rows)) * a.Width() / a.CoefficientNorm
}

func (a *Analysis) listCaveats(m *varfit.Model) (caveats []string) {
	add := func(when bool, sentence string) {
		if when {
			caveats = append(caveats, sentence)
		}
	}
	add(!(m.SpectralRadius < 1) || math.IsInf(a.Max, 1), fmt.Sprintf("The model is not stable (its spectral radius is %.4f), so κmax is "+
		"unbounded and the theorems do not apply. Differencing the series may give a stable one.", m.SpectralRadius))
	add(a.Min == 0, "The innovation covariance is singular, so κmin is 0 and the theorems give no bound. "+
		"That happens with fewer rows than series, or where one series is a combination of others.")
	add(m.Lags() == 0, "The model has no lags, so there is no Γ to estimate.")
	add(m.Lags() > 0 && len(a.Widths) == 0, "Every coefficient is zero, so there is no structure to measure.")
	if a.Applies() {
		add(a.getConditionNumber() > 1e4, fmt.Sprintf("κmax/κmin is %.2g, so the theorems' bounds are too loose to use; rely on the simulated errors.", a.getConditionNumber()))
		add(a.Incoherence > 0.95, "The two parts overlap, so their sum can be estimated but the split between them may not be.")
		add(m.Lags() > 1, "The theorems are proved for one lag; κmin and κmax bound the lags' covariance at any order.")
		add(m.Innovations.Kurtosis > 0.5, "The innovations have heavy tails, and the theorems assume normal ones.")
	}
	return caveats
}

// standardizeModel returns the model's dynamics alone, with each series in standard deviations of its innovations
// unless the fit was plain.
func standardizeModel(m *varfit.Model) (*varfit.Model, error) {
	if m == nil {
		return nil, errors.New("there is no model")
	}
	if err := m.Check(); err != nil {
		return nil, err
	}
	if m.Settings.Structure == regress.Custom && m.Settings.Norm == nil {
		return nil, errors.New("the model was fitted with a custom norm, which a model file does not save")
	}
	d := len(m.Series)
	if err := checkMemory(m); err != nil {
		return nil, err
	}
	units, innovations := make([]float64, d), m.Covariance()
	for j := range units {
		if units[j] = math.Sqrt(innovations.At(j, j)); units[j] == 0 || m.Settings.Plain {
			units[j] = 1
		}
		for i := range j + 1 {
			innovations.SetSym(i, j, innovations.At(i, j)/units[i]/units[j])
		}
	}
	scaled, err := varfit.NewModel(rescaleCoefficients(m.Coefficients, units), innovations, m.Names())
	if err != nil {
		return nil, err
	}
	scaled.Settings, scaled.Innovations.Kurtosis, scaled.SpectralRadius = m.Settings, m.Innovations.Kurtosis, m.SpectralRadius
	return scaled, nil
}

// rescaleCoefficients returns Γ for series that are divided by their units, without intercepts or other terms.
func rescaleCoefficients(c regress.Coefficients, units []float64) regress.Coefficients {
	d := len(units)
	scaled := regress.Coefficients{Predictors: c.Predictors, Intercept: make([]float64, d)}
	for j, column := range c.Sparse {
		values := make([]float64, len(column.Value))
		for k, i := range column.Index {
			values[k] = column.Value[k] * units[int(i)%d] / units[j]
		}
		column.Value = values
		scaled.Sparse = append(scaled.Sparse, column)
	}
	for _, factor := range c.Factors {
		weights, loadings := make([]float64, c.Predictors), make([]float64, d)
		for i, w := range factor.Weights {
			weights[i] = w * units[i%d]
		}
		for j, l := range factor.Loadings {
			loadings[j] = l / units[j]
		}
		scaled.Factors = append(scaled.Factors, regress.Factor{Weights: weights, Loadings: loadings})
	}
	return scaled
}
