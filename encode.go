package varfit

import (
	"errors"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/modelfile"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/regress"
)

func encodeModel(m *Model) modelV2 {
	o, result := m.Options, m.Result
	result.Options = o.Regression
	if o.Groups != nil { // only those of the modeled series
		o.Groups = map[string]string{}
		for _, series := range m.Series {
			o.Groups[series.Name] = m.Options.Groups[series.Name]
		}
	}
	file := modelV2{
		Regression: regress.Encode(&result),
		derivedV2:  encodeDerived(m),
		Request: requestV2{Lags: o.Lags, MaxLags: o.MaxLags, NoSmoothing: o.NoSmoothing, Transform: o.Transform, Transforms: o.Transforms, Exogenous: o.Exogenous,
			Holidays: o.Holidays, Trend: o.Trend, Season: o.Season, AdditionalSeasons: o.AdditionalSeasons, EqualWeights: o.EqualWeights, Groups: o.Groups, Cointegration: o.Cointegration},
		Series: list.Map(m.Series, func(s Series) seriesV2 {
			return seriesV2{s.Name, s.Transform, s.Reason, s.LogShift, outliersV2(s.Outliers), s.IsNonnegative, s.IsCount, s.Maximum, s.Ceiling}
		}),
		Selection: list.MapOrNil(m.Selection, func(d regress.Decision) modelfile.Decision { return modelfile.Decision(d) }),
		Exogenous: m.Exogenous, Terms: termsV1(m.Terms), Uncertainty: uncertaintyV2(m.uncertainty), Weighted: m.Weighted,
		SpectralRadius: m.SpectralRadius, MaxGap: m.maxGap, Origin: encodeOrigin(&m.Origin), Notes: m.Notes,
	}
	if e := m.effects; e != nil {
		file.Effects = &effectsV2{e.YearLength, e.Harmonics.Data, list.MapOrNil(e.Coefficients, encodeEffects), e.SeasonalIndexes.Data, list.MapOrNil(e.Events, encodeEvent)}
	}
	if s := m.smoothing; s != nil {
		encodeBlock := func(b statespace.Block) blockV2 {
			return blockV2{string(b.Kind), string(b.Scope), b.Lag, b.Rate, b.Period, b.CycleRate}
		}
		file.Smoothing = &smoothingV2{list.MapOrNil(m.crossBlocks, encodeBlock), list.MapOrNil(s.GetBlocks(), encodeBlock), s.Scales, s.Weights.Data}
	}
	if v := m.volatility; v != nil {
		file.Volatility = &volatilityV2{v.Variances, v.Weights, v.Period, v.Seasonal}
	}
	return file
}

func encodeEffects(effects []preprocess.Effect) []effectV2 {
	return list.MapOrNil(effects, func(e preprocess.Effect) effectV2 { return effectV2(e) })
}

func decodeEffects(effects []effectV2) []preprocess.Effect {
	return list.MapOrNil(effects, func(e effectV2) preprocess.Effect { return preprocess.Effect(e) })
}

func encodeEvent(e preprocess.EventEffects) eventV2 {
	return eventV2{string(e.Rule), e.Month, e.Day, e.Weekday, list.Map(e.Effects, func(effect preprocess.EventEffect) eventEffectV2 { return eventEffectV2(effect) })}
}

func decodeEvent(e eventV2) preprocess.EventEffects {
	return preprocess.EventEffects{Event: preprocess.Event{Rule: preprocess.EventRule(e.Rule), Month: e.Month, Day: e.Day, Weekday: e.Weekday},
		Effects: list.Map(e.Effects, func(effect eventEffectV2) preprocess.EventEffect { return preprocess.EventEffect(effect) })}
}

func encodeOrigin(o *Origin) originV2 {
	s := o.checkpoint
	file := originV2{Clock: o.Clock, Position: o.Position, Offset: o.offset, Levels: o.Levels, Missing: o.Missing, Future: encodeTable(slices.Concat(o.Future...)),
		Seasons: list.MapOrNil(o.tail.Times, func(t statespace.Time) int { return t.Season }),
		Values:  encodeTable(o.tail.Levels.Data), Exogenous: encodeTable(o.tail.Exogenous.Data),
		State: stateV2{Predictors: s.Predictors.Data, Levels: [2]modelfile.Floats{s.Levels[0].Data, s.Levels[1].Data}, Smoothers: s.Smoothers.Data,
			Offsets: s.Offsets, Inactive: s.Inactive, MissingCounts: s.MissingCounts, OutlierCounts: s.OutlierCounts, LevelCounts: s.LevelCounts,
			SlowVariances: s.Volatility.Slow, FastVariances: s.Volatility.Fast, PooledVariance: s.Volatility.Pooled}}
	if len(o.tail.Times) > 0 {
		file.FirstSkipCount = o.tail.Times[0].SkipCount
	}
	if linalg.Dot(s.Excess, s.Excess) > 0 {
		file.State.Excess = s.Excess
	}
	return file
}

func encodeTable(values []float64) (table tableV2) {
	for index, v := range values {
		if math.IsNaN(v) {
			v, table.Missing = 0, append(table.Missing, index)
		}
		table.Values = append(table.Values, v)
	}
	return table
}

var errShape = errors.New("a table of numbers does not match the number of series or rows")

// reshape returns values as a matrix of columnCount columns.
func reshape(values []float64, columnCount int) (linalg.Matrix, error) {
	if len(values) == 0 {
		return linalg.New(0, columnCount), nil
	}
	if columnCount == 0 || len(values)%columnCount != 0 {
		return linalg.Matrix{}, errShape
	}
	return linalg.Matrix{Rows: len(values) / columnCount, Cols: columnCount, Stride: columnCount, Data: values}, nil
}

func decodeTable(table tableV2, columnCount int) (linalg.Matrix, error) {
	for _, index := range table.Missing {
		if index < 0 || index >= len(table.Values) {
			return linalg.Matrix{}, errShape
		}
		table.Values[index] = math.NaN()
	}
	return reshape(table.Values, columnCount)
}

// decodeModel builds the model that a file describes. The caller checks that its parts fit together.
func decodeModel(file modelV2) (*Model, error) {
	result, err := regress.Decode(file.Regression)
	if err != nil {
		return nil, err
	}
	r := file.Request
	m := &Model{
		Result: *result,
		Options: Options{Lags: r.Lags, MaxLags: r.MaxLags, NoSmoothing: r.NoSmoothing, Transform: r.Transform, Transforms: r.Transforms, Exogenous: r.Exogenous,
			Holidays: r.Holidays, Trend: r.Trend, Season: r.Season, AdditionalSeasons: r.AdditionalSeasons, EqualWeights: r.EqualWeights, Groups: r.Groups, Cointegration: r.Cointegration, Regression: result.Options},
		Series: list.Map(file.Series, func(s seriesV2) Series {
			return Series{Name: s.Name, Transform: s.Transform, Reason: s.Reason, LogShift: s.LogShift, Outliers: statespace.OutlierRule(s.Outliers),
				IsNonnegative: s.IsNonnegative, IsCount: s.IsCount, Maximum: s.Maximum, Ceiling: s.Ceiling}
		}),
		Selection: list.MapOrNil(file.Selection, func(d modelfile.Decision) regress.Decision { return regress.Decision(d) }),
		Exogenous: file.Exogenous, Terms: Terms(file.Terms), Weighted: file.Weighted, SpectralRadius: file.SpectralRadius, Notes: file.Notes,
		uncertainty: statespace.ParameterUncertainty(file.Uncertainty), maxGap: file.MaxGap,
	}
	if e := file.Effects; e != nil {
		m.effects = &preprocess.Effects{YearLength: e.YearLength, Coefficients: list.MapOrNil(e.Coefficients, decodeEffects), Events: list.MapOrNil(e.Events, decodeEvent)}
		if m.effects.Harmonics, err = reshape(e.Harmonics, len(m.Series)); err != nil {
			return nil, err
		}
		if m.effects.SeasonalIndexes, err = reshape(e.SeasonalIndexes, len(m.Series)); err != nil {
			return nil, err
		}
	}
	if v := file.Volatility; v != nil {
		m.volatility = &statespace.Volatility{Variances: v.Variances, Weights: v.Weights, Period: v.Period, Seasonal: v.Seasonal}
	}
	if err := m.decodeSmoothing(file.Smoothing); err != nil {
		return nil, err
	}
	if err := m.decodeOrigin(file.Origin); err != nil {
		return nil, err
	}
	return m, m.decodeDerived(file.derivedV2)
}

func (m *Model) decodeSmoothing(file *smoothingV2) error {
	if file == nil {
		return nil
	}
	decodeBlock := func(b blockV2) statespace.Block {
		return statespace.Block{Kind: statespace.Kind(b.Kind), Scope: statespace.Scope(b.Scope), Lag: b.Lag, Rate: b.Rate, Period: b.Period, CycleRate: b.CycleRate}
	}
	blocks := list.MapOrNil(file.Blocks, decodeBlock)
	m.crossBlocks = list.MapOrNil(file.CrossBlocks, decodeBlock)
	if err := statespace.CheckBlocks(m.crossBlocks, blocks); err != nil {
		return err
	}
	if len(file.Weights) != len(file.Scales)*len(blocks) {
		return errShape
	}
	m.smoothing = statespace.NewSmoothing(blocks, file.Scales)
	copy(m.smoothing.Weights.Data, file.Weights)
	return nil
}

func (m *Model) decodeOrigin(file originV2) error {
	o, rowCount := &m.Origin, len(file.Seasons)
	*o = Origin{Clock: file.Clock, Position: file.Position, Levels: file.Levels, Missing: file.Missing, offset: file.Offset, checkpoint: decodeState(file.State)}
	if err := o.Clock.Validate(); err != nil {
		return err
	}
	for t, season := range file.Seasons {
		o.tail.Times = append(o.tail.Times, statespace.Time{Position: o.Position + 1 - rowCount + t, Offset: o.offset, Period: o.Clock.Period(), Season: season})
	}
	if rowCount > 0 {
		o.tail.Times[0].SkipCount = file.FirstSkipCount
	}
	future, futureErr := decodeTable(file.Future, len(m.Exogenous))
	values, valuesErr := decodeTable(file.Values, len(m.Series))
	exogenous, exogenousErr := decodeTable(file.Exogenous, preprocess.ColumnsPerRegressor*len(m.listRegressors()))
	if exogenous.Cols == 0 {
		exogenous = linalg.New(rowCount, 0)
	}
	if futureErr != nil || valuesErr != nil || exogenousErr != nil || values.Rows != rowCount || exogenous.Rows != rowCount {
		return errShape
	}
	o.Future, o.tail.Levels, o.tail.Exogenous = list.MapOrNil(list.Range(0, future.Rows), future.Row), values, exogenous
	return nil
}

func decodeState(file stateV2) *statespace.FilterState {
	toColumn := func(values []float64) linalg.Matrix {
		return linalg.Matrix{Rows: len(values), Cols: 1, Stride: 1, Data: values}
	}
	if len(file.Excess) == 0 {
		file.Excess = make([]float64, len(file.Predictors))
	}
	return &statespace.FilterState{
		State: &statespace.State{Predictors: toColumn(file.Predictors), Levels: [2]linalg.Matrix{toColumn(file.Levels[0]), toColumn(file.Levels[1])},
			Smoothers: toColumn(file.Smoothers).Transposed(), Inactive: file.Inactive},
		MissingCounts: file.MissingCounts, OutlierCounts: file.OutlierCounts, LevelCounts: file.LevelCounts, Offsets: file.Offsets, Excess: file.Excess,
		Volatility: statespace.VolatilityState{Slow: file.SlowVariances, Fast: file.FastVariances, Pooled: file.PooledVariance},
	}
}
