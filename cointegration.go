package varfit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/cointegration"
	"github.com/varfit/varfit/internal/lagvar"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/tune"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// AutoRank is the value of Options.Cointegration that requests the rank that the data supports.
const AutoRank = cointegration.AutoRank

func (o Options) checkCointegration() error {
	if o.Cointegration == nil {
		return nil
	}
	isDifferenced := o.Transform.Order() > 0
	for _, transform := range o.Transforms {
		isDifferenced = isDifferenced || transform.Order() > 0
	}
	switch r := o.Regression; {
	case *o.Cointegration < AutoRank:
		return &OptionError{Field: "Cointegration", Value: *o.Cointegration, Constraint: "must not be negative"}
	case isDifferenced:
		return &OptionError{Field: "Cointegration", Constraint: "models levels, so {Transform} must be none or log"}
	case o.Lags == NoLags:
		return &OptionError{Field: "Cointegration", Constraint: "needs {Lags} of at least 1, which is the order in levels"}
	case r.Structure != regress.Auto && r.Structure.GetDescriptor().HasLowRank || len(r.Lambda) > 1 || len(r.Radius) > 1:
		return &OptionError{Field: "Cointegration", Constraint: "is the model's low-rank part, so {Structure} must have none"}
	}
	return nil
}

// fitErrorCorrection fits the vector error-correction model that the options request, or else the automatic
// candidate, as a VAR in levels.
func (j *job) fitErrorCorrection(ctx context.Context, source *preprocess.Source) (*tune.Candidate, error) {
	const automaticLags, rowsPerLag, maxLags = 2, 20, 13
	o := cointegration.Options{Rank: AutoRank, HasTrend: j.options.Trend, IsParsimonious: j.options.Cointegration == nil, ShortRun: j.options.Regression}
	lagCount := automaticLags
	if j.options.Cointegration != nil {
		o.Rank, lagCount = *j.options.Cointegration, j.options.Lags
	}
	transforms := j.chooseLevelTransforms(source)
	if lagCount == 0 {
		rowsPerOrder := max(rowsPerLag, 4*len(transforms))
		_, design, err := j.layOutLevels(ctx, source, transforms, cmp.Or(j.options.MaxLags, min(max(2, source.CountRows()/rowsPerOrder), maxLags)))
		if err != nil {
			return nil, err
		}
		if lagCount, err = cointegration.ChooseLagCount(ctx, design, o.ShortRun); err != nil {
			return nil, err
		}
	}
	c, design, err := j.layOutLevels(ctx, source, transforms, lagCount)
	if err != nil {
		return nil, err
	}
	result, tests, err := cointegration.Estimate(ctx, design, o)
	if err != nil {
		return nil, err
	}
	rank := cointegration.GetRank(result)
	c.Result = result
	c.SpectralRadius = c.BuildProcess().ComputeSpectralRadius()
	const radiusTolerance = 1e-3 // of its estimate
	if rank < len(transforms) && c.SpectralRadius < 1+radiusTolerance {
		c.SpectralRadius = 1
	}
	if j.options.Cointegration == nil && (rank == 0 || c.SpectralRadius > 1) {
		return nil, errNoErrorCorrection
	}
	c.Notes = append(c.Notes, describeCointegration(rank, len(transforms), tests))
	return c, nil
}

var errNoErrorCorrection = errors.New("the series have no stable error-correction model")

// layOutLevels returns the preprocessing of a VAR in levels, and its regression. The candidate's result is only an
// autoregression, which imputes short gaps.
func (j *job) layOutLevels(ctx context.Context, source *preprocess.Source, transforms []panel.Transform, lagCount int) (*tune.Candidate, regress.Design, error) {
	const excludingLambda = 1e9 // leaves only the unpenalized own lags
	o := j.buildLagOptions(source)
	o.Lags, o.MaxLags, o.Transforms, o.Regression = lagCount, 0, transforms, regress.Options{Lambda: []float64{excludingLambda}, OwnLags: &lagCount}
	if j.options.Regression.Plain {
		o.Regression = regress.Options{Plain: true, Structure: regress.OwnLags}
	}
	c, err := lagvar.Fit(ctx, source, o)
	if err != nil {
		return nil, regress.Design{}, err
	}
	design, _, _ := lagvar.BuildSample(source, c)
	return c, design, nil
}

// chooseLevelTransforms returns each series' given transform, or else its level or log level. Logarithms are taken
// of all the persistent positive series or of none, since a mixture would break their linear relations.
func (j *job) chooseLevelTransforms(source *preprocess.Source) []panel.Transform {
	transforms := j.listTransforms(source)
	var open []int
	logVotes := 0
	for k, suggestion := range panel.Suggest(source.Panel) {
		if transforms[k] != panel.Auto {
			continue
		}
		transforms[k] = panel.None
		switch codes := source.Panel.Codes; {
		case j.options.Regression.Plain || source.CheckDomain(k, panel.Log) != nil:
		case codes != nil && codes[k].Logged():
			transforms[k] = panel.Log
		case codes != nil && codes[k] != panel.Auto:
		case suggestion.Transform.Order() > 0 && !preprocess.ResemblesRate(source.Panel, k):
			open = append(open, k)
			if suggestion.Level == panel.Log {
				logVotes++
			}
		}
	}
	for _, k := range open {
		if 2*logVotes > len(open) {
			transforms[k] = panel.Log
		}
	}
	return transforms
}

func describeCointegration(rank, seriesCount int, tests []cointegration.TraceTest) string {
	note := fmt.Sprintf("error correction of rank %d among %d series", rank, seriesCount)
	var results []string
	for null, test := range tests {
		results = append(results, fmt.Sprintf("rank ≤ %d: %.2f (p = %.2g)", null, test.Statistic, test.P))
	}
	if results != nil {
		note += "; Johansen's trace tests: " + strings.Join(results, ", ")
	}
	return note
}

// screenCointegration is the cheap screen of the automatic fit. It admits one run of nearly complete series
// whose levels predict each other's changes.
func (j *job) screenCointegration(periods []int) cointegration.Evidence {
	const maxSeries, minRows, maxRows, minCompleteShare = 32, 60, 1000, 0.95
	rowCount := j.source.CountRows()
	if len(j.source.Panel.Names) < 2 || rowCount < minRows || len(j.source.Panel.Runs) > 0 || len(j.regressors) > 0 ||
		preprocess.HasMissing(j.source.Panel.Values.RawRowView(rowCount-1)) {
		return cointegration.NoEvidence
	}
	for _, transform := range j.transforms {
		if transform.Order() > 0 {
			return cointegration.NoEvidence
		}
	}
	sample := j.source.SampleSeries(maxSeries).Slice(max(0, rowCount-maxRows), rowCount)
	values := linalg.From(sample.Panel.Values)
	levels := linalg.New(0, values.Cols)
	for t := range values.Rows {
		if !preprocess.HasMissing(values.Row(t)) {
			levels.Data = append(levels.Data, values.Row(t)...)
			levels.Rows++
		}
	}
	if float64(levels.Rows) < minCompleteShare*float64(values.Rows) {
		return cointegration.NoEvidence
	}
	if slices.Min(levels.Data) > 0 { // logarithms are nearly linear over a small range, so they serve either way
		for k, level := range levels.Data {
			levels.Data[k] = math.Log(level)
		}
	}
	return cointegration.Screen(levels, periods)
}

// preferErrorCorrection returns the error-correction model if it validates against the incumbent, and otherwise nil.
func (j *job) preferErrorCorrection(ctx context.Context, incumbent tune.Specification, periods []int) (*tune.Candidate, error) {
	// The paired t-statistic that it needs. The common trends' errors swamp its gain on the spreads,
	// so after decisive evidence it need only tie: within one standard error, and within maxErrorRatio.
	const maxErrorRatio = 1.02
	criticalValue := 2.0
	switch j.screenCointegration(periods) {
	case cointegration.NoEvidence:
		return nil, nil
	case cointegration.Decisive:
		criticalValue = -1
	}
	sample := j.source.SampleSeries(tune.MaxSampledSeries)
	chosen, err := j.selectAmong(ctx, sample, incumbent, tune.Specification{Name: "error correction", CriticalValue: criticalValue, Fit: j.fitErrorCorrection})
	if err != nil || chosen == 0 {
		return nil, err
	}
	decision := &j.decisions[len(j.decisions)-1]
	if decision.Errors[chosen] <= maxErrorRatio {
		if candidate, err := j.fitErrorCorrection(ctx, j.source); err == nil {
			return candidate, nil
		}
	}
	decision.Chosen = 0
	return nil, ctx.Err()
}
