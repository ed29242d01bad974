package network

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// Analysis is a VAR for inference, with the data that it is estimated from. Its methods share their
// intermediate results, and must not run concurrently.
type Analysis struct {
	// Notes say which estimator is used, and what was set aside or imputed.
	Notes []string

	names      []string
	transforms []panel.Transform
	lastLevels []float64 // by series, in the data's units; 0 if it has none

	// model is the one that is described or that the options specify. It is nil for the default estimator.
	model   *varfit.Model
	options varfit.Options

	// These are nil without data.
	source  *panel.Panel // untransformed, with every column, in the rows of the dataset
	columns []string     // of source: the modeled and the exogenous series
	dataset *dataset
	table   *table

	// These are set on first use.
	estimate  *estimate
	result    *regress.Result
	residuals linalg.Matrix // series × rows of the table
	// stabilizerCount is the number of the result's last factors that stabilizeResult added.
	stabilizerCount int
}

var errNoData = errors.New("this analysis needs data, and has only a model")

// Fit prepares inference on data. What the options set holds, and the rest is chosen for inference:
//
//   - Persistent series stay in levels or log levels.
//   - Where rows are plentiful the estimator is least squares, at the lag order of the corrected Akaike
//     criterion. Otherwise it is least squares on the predictors that stepwise regression selects or a
//     Granger test confirms, with a shrunk innovation covariance and weights for common volatility.
//   - Runs whose means differ have an intercept each, with a correction for the resulting bias.
//   - A series that is a linear combination of others is no predictor.
//
// The unmodeled columns of data, such as an external instrument, are left out of the VAR.
// Fit fails as [varfit.Fit] does.
func Fit(ctx context.Context, data *panel.Panel, o varfit.Options, unmodeled ...string) (*Analysis, error) {
	if data == nil || data.Values == nil {
		return nil, errors.New("there is no data")
	}
	excluded, err := findNamedSeries(data.Names, unmodeled, "Instrument")
	if err != nil {
		return nil, err
	}
	return fitColumns(ctx, data, list.Pick(data.Names, listOthers(len(data.Names), excluded)), o)
}

// NewAnalysis is [Fit] on the model's columns of data, with the options that were requested for the model.
// With nil data the analysis describes the model itself.
func NewAnalysis(ctx context.Context, m *varfit.Model, data *panel.Panel, unmodeled ...string) (*Analysis, error) {
	if m == nil {
		return nil, errors.New("there is no model")
	}
	if err := m.Check(); err != nil {
		return nil, err
	}
	if data == nil {
		a := &Analysis{model: m, result: &m.Result, options: m.Options}
		for j, levels := range m.Origin.Levels {
			a.lastLevels = append(a.lastLevels, levels[0]+m.Series[j].LogShift)
		}
		a.setSeries(m)
		if m.HasSmoothing() {
			a.Notes = []string{"this describes a forecasting model with smoothing states, which may omit real cross effects; inference needs the data"}
		}
		return a, nil
	}
	columns := slices.Concat(m.Names(), m.Exogenous)
	if _, err := panel.Find(data.Names, columns); err != nil {
		return nil, fmt.Errorf("the data does not match the model: %w", err)
	}
	excluded, err := findNamedSeries(data.Names, unmodeled, "Instrument")
	if err != nil {
		return nil, err
	}
	columns = slices.DeleteFunc(columns, func(name string) bool { return slices.Contains(list.Pick(data.Names, excluded), name) })
	o := m.Options
	o.Transforms = maps.Clone(o.Transforms)
	maps.DeleteFunc(o.Transforms, func(name string, _ panel.Transform) bool {
		_, err := panel.Find(columns, []string{name})
		return err != nil
	})
	return fitColumns(ctx, data, columns, o)
}

func fitColumns(ctx context.Context, data *panel.Panel, columns []string, o varfit.Options) (*Analysis, error) {
	a := &Analysis{source: data, columns: columns}
	if !o.Regression.Plain {
		a.source, a.Notes = data.Regular()
	}
	if len(o.AdditionalSeasons) > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("a VAR of lags has one seasonal cycle, so inference uses only that of %d rows", o.Season))
	}
	o.NoSmoothing, o.AdditionalSeasons = true, nil
	if err := o.Check(); err != nil {
		return nil, err
	}
	a.options = o
	modeled, err := a.source.Select(columns)
	if err != nil {
		return nil, err
	}
	if !o.Regression.Plain {
		o.EqualWeights = true // weights that favor forecasting would change what is estimated
		if o.Transforms, err = chooseLevelTransforms(modeled, o); err != nil {
			return nil, err
		}
	}
	m, err := varfit.Fit(ctx, modeled, getFitOptions(o))
	if err != nil {
		return nil, err
	}
	if specifiesEstimator(o) {
		a.model = m
	}
	for _, note := range m.Notes { // nothing is forecast, and the default estimator does not use the model's dynamics
		if !strings.HasPrefix(note, "forecast ") && !strings.Contains(note, " to forecast") && (a.model != nil || !strings.Contains(note, "spectral radius")) {
			a.Notes = append(a.Notes, note)
		}
	}
	a.setSeries(m)
	if a.dataset, err = newDataset(m, modeled); err != nil {
		return nil, err
	}
	a.lastLevels = findLastValues(a.getRawSeries())
	a.setAsideRedundant()
	if !o.Regression.Plain {
		if a.dataset.runEffectF, err = a.dataset.measureRunEffects(); err != nil {
			return nil, err
		}
	}
	if a.table, err = a.buildTable(ctx, math.MaxInt); err != nil {
		return nil, err
	}
	if a.model != nil && !a.dataset.hasRunIntercepts() {
		a.result, a.residuals = &m.Result, a.table.computeResiduals(&m.Result)
	}
	a.Notes = append(a.Notes, a.describeEstimator()...)
	return a, nil
}

// specifiesEstimator reports whether the options choose the estimator, and not only its data, terms and lag order.
func specifiesEstimator(o varfit.Options) bool {
	r := o.Regression
	return r.Structure != regress.Auto || impliesStructure(o) || r.OwnLags != nil || r.Decay != nil || r.Relax != nil || r.PGD || o.Lags == varfit.NoLags
}

// impliesStructure reports whether the options leave no choice among structures, even if they name none.
func impliesStructure(o varfit.Options) bool {
	r := o.Regression
	return r.Plain || o.Cointegration != nil || len(r.Lambda)+len(r.Radius) > 0 || r.Groups != "" || o.Groups != nil || r.Alpha != 0 || r.Norm != nil
}

// getFitOptions returns the options of the estimator that o specifies. The default estimator needs a model only
// for its preprocessing and terms, and takes those from an autoregression.
func getFitOptions(o varfit.Options) varfit.Options {
	switch {
	case !specifiesEstimator(o):
		o.Lags, o.MaxLags, o.Regression = 1, 0, regress.Options{Structure: regress.OwnLags}
	case o.Regression.Structure == regress.Auto && !impliesStructure(o):
		o.Regression.Structure = regress.Sparse
	}
	return o
}

func (a *Analysis) setSeries(m *varfit.Model) {
	a.names = m.Names()
	a.transforms = list.Map(m.Series, func(s varfit.Series) panel.Transform { return s.Transform })
}

// Names returns the names of the modeled series, in the order of every result.
func (a *Analysis) Names() []string { return slices.Clone(a.names) }

// getRawSeries returns the modeled series in the data's units, in the rows of the dataset.
func (a *Analysis) getRawSeries() linalg.Matrix {
	columns, _ := panel.Find(a.source.Names, a.names) // the names are the source's own
	rowCount, _ := a.dataset.panel.Dims()
	return gatherColumns(sliceRows(linalg.From(a.source.Values), 0, rowCount), columns)
}

func (a *Analysis) setAsideRedundant() {
	for _, id := range findIdentities(a.dataset.panel) {
		a.dataset.isRedundant[id.series] = true
		a.Notes = append(a.Notes, fmt.Sprintf("%s is a linear combination of %s, so it is set aside as a predictor and has no edges",
			a.names[id.series], panel.List(list.Pick(a.names, id.parts))))
	}
}

// buildTable returns the regression at the lag order that suits fits of at most windowLength rows.
func (a *Analysis) buildTable(ctx context.Context, windowLength int) (t *table, err error) {
	order := newLagOrder(a.options.Lags)
	switch {
	case a.model != nil:
		order = newLagOrder(max(1, a.model.Lags())) // tests need a lag
	case order.total == 0:
		if order, err = a.dataset.chooseLagOrder(ctx, a.dataset.getMaxLagCount(a.options.MaxLags), windowLength); err != nil {
			return nil, err
		}
		order.isChosen = true
	}
	if t, err = a.dataset.buildTable(order.total); err != nil {
		return nil, err
	}
	t.order = order
	return t, t.correctRunBias(ctx)
}

func (a *Analysis) describeEstimator() (notes []string) {
	if a.dataset.hasRunIntercepts() {
		notes = append(notes, fmt.Sprintf("each of the %d runs has its own intercepts", a.table.interceptCount))
	}
	if a.model != nil {
		return notes
	}
	method := "stepwise least squares and a shrunk covariance"
	if a.usesLeastSquares() {
		method = "least squares"
	}
	note := fmt.Sprintf("inference uses a VAR(%d) on %d rows, by %s", a.table.lagCount, a.table.x.Rows, method)
	if a.table.order.cross < a.table.lagCount {
		note += fmt.Sprintf("; cross effects end at lag %d, and Granger tests leave out the later lags", a.table.order.cross)
	}
	if logged := selectIndices(len(a.names), func(j int) bool { return a.transforms[j].Logged() }); logged != nil {
		note += "; in logarithms: " + panel.List(list.Pick(a.names, logged))
	}
	return append(notes, note)
}

// usesLeastSquares reports whether the VAR is least squares on all predictors.
func (a *Analysis) usesLeastSquares() bool {
	if a.model != nil {
		return a.model.Settings.Structure == regress.None && a.model.Lags() > 0 && !a.isErrorCorrection()
	}
	return a.table.allowsLeastSquares(a.table.lagCount, math.MaxInt)
}

func (a *Analysis) isErrorCorrection() bool { return a.options.Cointegration != nil }

// getEstimate returns the unshrunk fit on which tests are based.
func (a *Analysis) getEstimate(ctx context.Context) (*estimate, error) {
	if a.table == nil {
		return nil, errNoData
	}
	if a.estimate != nil {
		return a.estimate, nil
	}
	isFull, findFactors := a.usesLeastSquares() || a.table.allowsLeastSquares(a.table.lagCount, math.MaxInt), findPrincipalComponents
	if a.model != nil && a.model.Rank() > 0 && a.model.Settings.Structure.CountParts() == 2 {
		isFull, findFactors = false, a.scoreModelFactors
	} else if isFull {
		findFactors = nil
	}
	e, err := newEstimate(ctx, newSystem(a.table, findFactors), isFull)
	if err != nil {
		return nil, err
	}
	e.isClassical = a.model != nil && a.usesLeastSquares() && e.design.Rows == 0 && (a.options.Regression.Plain || !slices.Contains(e.isPersistent, true))
	a.estimate = e
	return e, nil
}

// scoreModelFactors returns the factors of a two-part model, so that its edges are tested given its low-rank part.
func (a *Analysis) scoreModelFactors(s *system) []commonFactor {
	return list.Map(a.model.Factors, func(f regress.Factor) commonFactor {
		scores := make([]float64, s.x.Rows)
		linalg.MulVec(scores, s.x.Slice(0, s.x.Rows, s.fixedCount, s.x.Cols), f.Weights)
		standardize(scores)
		return commonFactor{scores: scores}
	})
}

// getResult returns the VAR's coefficients and innovation covariance. With data it also sets the residuals.
func (a *Analysis) getResult(ctx context.Context) (_ *regress.Result, err error) {
	switch {
	case a.result != nil:
	case a.model != nil:
		if a.result, err = a.refit(ctx, a.buildDesign()); err == nil {
			a.residuals = a.table.computeResiduals(a.result)
			a.completeRefit(a.result)
		}
	default:
		var e *estimate
		if e, err = a.getEstimate(ctx); err == nil {
			a.result, a.residuals, err = e.buildResult(ctx)
		}
		if err == nil && !e.isFull {
			a.stabilizeResult()
		}
	}
	return a.result, err
}

// computeDeviations returns the standard deviation of each series' innovations, or 1 where that is 0.
func computeDeviations(r *regress.Result) []float64 {
	deviations := slices.Repeat([]float64{1}, len(r.Intercept))
	for j := range deviations {
		if variance := r.Innovations.At(j, j); variance > 0 {
			deviations[j] = math.Sqrt(variance)
		}
	}
	return deviations
}
