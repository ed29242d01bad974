package network

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/regress"
)

// newRefitSampler returns the pairs bootstrap: each draw refits blocks of rows. Draws of least squares
// are corrected for its bias, without which bands of persistent series cover too little (Kilian, 1998).
func (p *responder) newRefitSampler(ctx context.Context) (sampler, error) {
	source, widenLevels := p.Analysis, func(*regress.Result) {}
	if p.usesLeastSquares() {
		s := newSystem(p.table, nil)
		corrector := newBiasCorrector(s, p.result)
		correction, err := corrector.computeSampleCorrection(ctx, p.table.x.Rows)
		if err != nil {
			return nil, err
		}
		source = p.restrictRows(list.Range(0, p.table.x.Rows))
		source.table.addEffects(correction)
		floats.Add(correction.Data, corrector.gamma.Data)
		s.fitOwnLags()
		widenLevels = s.newLevelWidener(correction)
	}
	refit, err := source.newResampler(ctx)
	return func(ctx context.Context, k int) (draw, error) {
		rows := drawRows(newStream(p.Seed, k), p.table.x.Rows)
		fit, err := refit(ctx, rows)
		if err != nil {
			return draw{}, err
		}
		// The rows had already lost this fraction of their error variance to the original fit.
		usedFraction := (float64(1+len(fit.Fixed)) + float64(fit.Nonzeros())/float64(len(fit.Intercept))) / float64(fit.Rows)
		floats.Scale(1/max(0.5, 1-usedFraction), fit.Innovations.Lower)
		p.completeRefit(fit)
		widenLevels(fit)
		m := getMoments(fit)
		m.rowWeights = countDraws(rows)
		return draw{fit: fit, moments: m}, nil
	}, err
}

// computeLevelGain returns the fraction by which a band widens for a level with the given Bartlett factor.
func computeLevelGain(inflation float64) float64 {
	const biasAllowance = 1.5 // a response also has the bias that remains in its own root, which a test of a cross effect lacks
	return math.Sqrt(1+biasAllowance*(inflation-1)) - 1
}

// newLevelWidener returns a function that scales the distance of a draw's level coefficients, which are the sums over
// the lags, from those of center. Resampled rows have the variance of a regression on fixed predictors, which
// is too small near a unit root.
func (s *system) newLevelWidener(center linalg.Matrix) func(*regress.Result) {
	const minGain = 0.01
	seriesCount := center.Cols
	gains := list.Map(s.listLevelInflations(), computeLevelGain)
	return func(fit *regress.Result) {
		if slices.Max(gains) < minGain {
			return
		}
		gamma := linalg.From(fit.Total())
		widened := gamma.Clone()
		for k := range gamma.Rows {
			i := k % seriesCount
			linalg.Axpy(gains[i], gamma.Row(k), widened.Row(i))
			linalg.Axpy(-gains[i], center.Row(k), widened.Row(i))
		}
		fit.Coefficients = regress.NewCoefficients(widened.Dense(), nil)
	}
}

// newResampler returns a function that applies the estimator to rows of the table.
func (a *Analysis) newResampler(ctx context.Context) (func(context.Context, []int) (*regress.Result, error), error) {
	design := a.buildDesign()
	if a.isErrorCorrection() {
		return func(ctx context.Context, rows []int) (*regress.Result, error) {
			return a.refit(ctx, design.Resample(rows))
		}, nil
	}
	resampler, err := regress.NewResampler(ctx, design, a.getSettings(design.Rows))
	return resampler.Estimate, err
}

func canSimulate(m *varfit.Model) bool { return m.CheckStable() == nil && m.Rows > 1 }

// simulateDraw is the sampler of a parametric bootstrap. Its samples have no exogenous, trend or seasonal terms.
func (p *responder) simulateDraw(ctx context.Context, k int) (draw, error) {
	m := p.model
	seriesCount, lagCount := len(p.names), m.Lags()
	series, err := m.Simulate(ctx, m.Rows+lagCount, newStream(p.Seed, k).Uint64())
	if err != nil {
		return draw{}, err
	}
	fit, err := p.refit(ctx, regress.Design{Rows: m.Rows, Responses: seriesCount, Sources: seriesCount, Lags: lagCount,
		Own: true, Ordered: true, ErrorScale: computeDeviations(&m.Result),
		Row: func(row int, x, y []float64) {
			copy(y, series.Values.RawRowView(row+lagCount))
			for lag := range lagCount {
				copy(x[lag*seriesCount:], series.Values.RawRowView(row+lagCount-1-lag))
			}
		}})
	if err != nil {
		return draw{}, err
	}
	return draw{fit: fit, moments: getMoments(fit)}, nil
}
