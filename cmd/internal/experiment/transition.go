package experiment

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/solve"
	"github.com/varfit/varfit/theory"
)

// recovery is a noiseless regression on standard normal predictors, with equally many nonzeros for each response.
type recovery struct{ predictors, responses, nonzeros int }

func runTransition(ctx context.Context, seed uint64) (*Result, error) {
	const trials = 25
	ratios := []float64{0.6, 0.7, 0.8, 0.9, 0.95, 1, 1.05, 1.1, 1.15, 1.2, 1.3, 1.4, 1.6}
	result, points := &Result{}, newTable("case", "n", "n·responses/ω²", "share recovered")
	share := plot.Axis{Title: "share exact", Zero: true}
	raw := plot.Chart{Title: "against the rows", Height: 320, X: plot.Axis{Title: "n"}, Y: share}
	scaled := plot.Chart{Title: "against the width", Height: 320, X: plot.Axis{Title: "n·responses/ω²"}, Y: share, Marks: []plot.Mark{{X: 1}}}
	for _, r := range []recovery{{200, 8, 10}, {200, 4, 25}, {400, 2, 30}} {
		c, err := r.run(ctx, ratios, trials, seed)
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("%d×%d, s = %d", r.predictors, r.responses, r.nonzeros)
		raw.Series = append(raw.Series, plot.Series{Name: name, X: c.rows, Y: c.shares, Style: plot.LinePoints})
		scaled.Series = append(scaled.Series, plot.Series{Name: name, X: c.ratios, Y: c.shares, Style: plot.LinePoints})
		for k := range c.rows {
			points.add(name, c.rows[k], c.ratios[k], c.shares[k])
		}
		result.Findings = append(result.Findings, Finding{name, "n·responses/ω² at half recovered", c.findMidpoint(), "near 1"})
	}
	result.Table, result.Figure = points.toFileTable(), plot.Grid{Title: "Regression without noise: predictors × responses, s nonzeros a response", Panels: []plot.Figure{raw, scaled}}
	return result, nil
}

// recoveryRates is the share of samples that recover the truth, at each number of rows.
type recoveryRates struct{ rows, ratios, shares []float64 }

// findMidpoint returns the ratio at which the share first reaches one half, or NaN if that is not within the range.
func (s recoveryRates) findMidpoint() float64 {
	k := slices.IndexFunc(s.shares, func(share float64) bool { return share >= 0.5 })
	if k < 1 {
		return math.NaN()
	}
	return s.ratios[k-1] + (s.ratios[k]-s.ratios[k-1])*(0.5-s.shares[k-1])/(s.shares[k]-s.shares[k-1])
}

// run draws samples whose rows·responses/ω² are near the given ratios.
func (r recovery) run(ctx context.Context, ratios []float64, trials int, seed uint64) (s recoveryRates, err error) {
	p := r.buildProblem(seed)
	width, err := p.computeWidth(ctx, seed)
	if err != nil {
		return s, err
	}
	critical := width * width / float64(r.responses)
	for k, ratio := range ratios {
		rows, exact := math.Round(ratio*critical), make([]bool, trials)
		err := parallel.Try(ctx, trials, func(_, trial int) (err error) {
			exact[trial], err = p.isRecovered(ctx, int(rows), deriveSeed(seed, k*trials+trial))
			return err
		})
		if err != nil {
			return s, err
		}
		recovered := len(slices.DeleteFunc(exact, func(ok bool) bool { return !ok }))
		s.rows, s.ratios, s.shares = append(s.rows, rows), append(s.ratios, rows/critical), append(s.shares, float64(recovered)/float64(trials))
	}
	return s, nil
}

func (r recovery) buildProblem(seed uint64) *problem {
	rng, gamma := newRand(seed), linalg.New(r.predictors, r.responses)
	for j := range r.responses {
		for _, i := range rng.Perm(r.predictors)[:r.nonzeros] {
			gamma.Set(i, j, math.Copysign(1, rng.NormFloat64()))
		}
	}
	draw := func(_ context.Context, rows int, seed uint64) (solve.Loss, error) {
		xt := drawNormals(newRand(seed), r.predictors, rows)
		return solve.NewData(xt.Dense(), linalg.MulTN(gamma, xt).Dense())
	}
	return &problem{parts: []theory.Part{{Norm: norm.L1{}, Matrix: gamma.Dense()}}, draw: draw}
}

// isRecovered reports whether accelerated PGD reaches the truth from one sample, before it finds another exact fit.
func (p *problem) isRecovered(ctx context.Context, rows int, seed uint64) (bool, error) {
	const exact, fitted, maxIterations = 1e-4, 1e-14, 5000
	loss, err := p.draw(ctx, rows, seed)
	if err != nil {
		return false, err
	}
	iterates, err := solve.Iterates(loss, p.listConstraints(), solve.Options{Radii: true})
	if err != nil {
		return false, err
	}
	for iterate := range iterates {
		if computeRelativeDistance(iterate.Parts, p.listTrueParts()) < exact {
			return true, nil
		}
		if iterate.Objective < fitted*loss.Baseline() || iterate.Iteration == maxIterations {
			break
		}
	}
	return false, nil
}
