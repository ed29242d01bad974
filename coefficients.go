package varfit

import (
	"fmt"
	"slices"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/regress"
)

// Coefficient is one entry of a model's equations.
type Coefficient struct {
	// From is a series, a regressor, or a term in parentheses such as "(intercept)".
	From, To string
	Lag      int // of From; 0 for a term or an average
	Value    float64

	// Block is empty for Γ's lags and for terms. Otherwise it describes the predictor, such as
	// "level gap, rate 0.2" for a smoothing state, "level effect" for a regressor, "elasticity" for a logged one, or "event".
	Block string
}

// The labels of predictors that are no smoothing state.
const (
	interceptName   = "(intercept)"
	panelName       = "(panel)"
	effectBlock     = "level effect"
	elasticityBlock = "elasticity"
	eventBlock      = "event"
)

// ListCoefficients returns, equation by equation, the intercept, the terms, the smoothing weights, the effects
// of the regressors, and the nonzero entries of Γ. A low-rank part is added into Γ, which is then formed whole.
// With nil intercepts it lists Γ alone.
func (m *Model) ListCoefficients() (coefficients []Coefficient) {
	names, terms, regressors := m.Names(), m.Terms.Names(), m.listRegressors()
	blocks, columns := m.getCandidate().Blocks, m.Sparse
	if m.Rank() > 0 && m.Predictors > 0 {
		columns = regress.NewCoefficients(m.Total(), nil).Sparse
	}
	for j, to := range names {
		first := len(coefficients)
		if m.Intercept != nil {
			coefficients = append(coefficients, Coefficient{From: interceptName, Value: m.Intercept[j]})
			for k, effects := range m.Fixed {
				coefficients = append(coefficients, Coefficient{From: terms[k], Value: effects[j]})
			}
			coefficients = append(coefficients, m.listWeights(j)...)
			coefficients = append(coefficients, m.listEffects(j, regressors)...)
		}
		for k, i := range columns[j].Index {
			block := blocks[int(i)/len(names)]
			coefficients = append(coefficients, Coefficient{From: names[int(i)%len(names)], Lag: block.Lag, Value: columns[j].Value[k], Block: block.FormatLabel()})
		}
		for k := first; k < len(coefficients); k++ {
			coefficients[k].To = to
		}
	}
	return coefficients
}

// listWeights returns the weights of series j's smoothing states.
func (m *Model) listWeights(j int) (weights []Coefficient) {
	if m.smoothing == nil {
		return nil
	}
	for k, block := range m.smoothing.GetBlocks() {
		weight := Coefficient{From: m.Series[j].Name, Lag: block.Lag, Value: m.smoothing.Weights.At(j, k), Block: block.FormatLabel()}
		if block.Scope == statespace.Pooled {
			weight.From = panelName
		}
		weights = append(weights, weight)
	}
	return weights
}

// listEffects returns the effects of the regressors, the events, the yearly harmonics and the seasonal indexes on series j's level.
func (m *Model) listEffects(j int, regressors []string) (effects []Coefficient) {
	if m.effects == nil {
		return nil
	}
	if m.effects.Coefficients != nil {
		for _, e := range m.effects.Coefficients[j] {
			effect := Coefficient{From: regressors[e.Column%len(regressors)], Lag: e.Column / len(regressors), Value: e.Value, Block: effectBlock}
			if e.LogFloor > 0 {
				effect.Block = elasticityBlock
			}
			effects = append(effects, effect)
		}
	}
	for _, event := range m.effects.Events {
		if k, found := slices.BinarySearchFunc(event.Effects, j, func(e preprocess.EventEffect, j int) int { return e.Series - j }); found {
			effects = append(effects, Coefficient{From: "(" + event.FormatName() + ")", Value: event.Effects[k].Value, Block: eventBlock})
		}
	}
	for phase := range m.effects.SeasonalIndexes.Rows {
		if value := m.effects.SeasonalIndexes.At(phase, j); value != 0 {
			effects = append(effects, Coefficient{From: fmt.Sprintf("(season %d)", phase+1), Value: value, Block: effectBlock})
		}
	}
	for k := range m.effects.Harmonics.Rows {
		if value := m.effects.Harmonics.At(k, j); value != 0 {
			effects = append(effects, Coefficient{From: fmt.Sprintf("(yearly %s %d)", [2]string{"sine", "cosine"}[k%2], k/2+1), Value: value, Block: effectBlock})
		}
	}
	return effects
}

// ListSmoothingBlocks describes each predictor of the smoothing states, as Coefficient.Block does. It is empty for a VAR of lags.
func (m *Model) ListSmoothingBlocks() []string {
	if m.smoothing == nil {
		return nil
	}
	return list.Map(m.smoothing.GetBlocks(), statespace.Block.FormatLabel)
}

// ListEvents names the recurring dates, such as "day 25 of December", on which some daily series has an effect.
func (m *Model) ListEvents() []string {
	if m.effects == nil {
		return nil
	}
	return list.MapOrNil(m.effects.Events, preprocess.EventEffects.FormatName)
}

// ListPeriods returns the lengths, in rows, of the model's seasonal cycles, ascending. A yearly cycle of harmonics need not be whole.
func (m *Model) ListPeriods() (periods []float64) {
	if m.Terms.Season > 0 {
		periods = append(periods, float64(m.Terms.Season))
	}
	if m.smoothing != nil {
		for _, block := range m.smoothing.Own.Blocks {
			if period := float64(block.Period); period > 0 && (periods == nil || period != periods[len(periods)-1]) {
				periods = append(periods, period)
			}
		}
	}
	if m.effects != nil && m.effects.Harmonics.Rows > 0 {
		periods = append(periods, m.effects.YearLength)
	}
	return periods
}

// ComputeLagCoefficients returns the model's effects by lag, laid out as Γ is in a VAR of lags. For such a
// model they are its own coefficients. With smoothing states they are the first lags of its infinite
// autoregressive form: 12, or one more than its longest cycle. It fails if they would not fit in memory.
func (m *Model) ComputeLagCoefficients() (regress.Coefficients, error) {
	const minLags = 12
	if m.smoothing == nil {
		return m.Coefficients, nil
	}
	d, lagCount := float64(len(m.Series)), max(minLags, m.smoothing.Own.GetMaxPeriod()+1)
	if err := limit.Check(24*d*d*float64(lagCount), "the matrix of lag coefficients"); err != nil {
		return regress.Coefficients{}, err
	}
	return regress.NewCoefficients(m.Process().ComputeLagMatrix(m.Origin.checkpoint.State, lagCount).Dense(), nil), nil
}
