package network

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/regress"
)

// DefaultHorizon is the number of steps that Diebold and Yilmaz (2012) decompose.
const DefaultHorizon = 10

// SpilloverOptions configure a variance decomposition. The zero value is the generalized table of Diebold and Yilmaz (2012).
type SpilloverOptions struct {
	Steps int // the forecast's horizon H, whose error has terms 0 to H−1; 0 is DefaultHorizon
	Identification
	// Groups, if not nil, maps each series to a group, and makes the table one of groups.
	Groups map[string]string
	// FrequencyBands, if not nil, are ascending periods, in rows, at which the table is split (Baruník and Křehlík, 2018).
	FrequencyBands []float64
}

// Check returns a *regress.OptionError if the options are out of range.
func (o SpilloverOptions) Check() error {
	if o.Method == Unit {
		return &option.Error{Field: "Method", Value: o.Method, Constraint: "must be generalized or orthogonal: unit shocks decompose no variance"}
	}
	return cmp.Or(checkSteps(o.Steps), checkPeriods(o.FrequencyBands), o.check())
}

// Spillover is a forecast error variance decomposition of the transformed series, in percent.
type Spillover struct {
	Names  []string // of the series, or of the groups
	Order  []string // of orthogonal shocks, in full; otherwise nil
	Shocks string   // describes their identification
	// Shares[i,j] is the share of j's forecast error variance that is due to shocks in i. Each column
	// sums to 100. A group's share is the sum over the members that give, and the mean over those that receive.
	Shares *mat.Dense

	To    []float64 // what each gives to all others
	From  []float64 // what each receives from all others
	Net   []float64 // To − From
	Total float64   // the spillover index: the mean of From

	// Bands are the tables of the requested frequency bands, the shortest periods first. They sum to this one.
	Bands []*Spillover
	Band  string // the range of periods of a table in Bands
}

// ComputeSpillover returns the spillover table. The covariance may be singular, and a series without
// innovations, such as a constant one, keeps all of its own share and counts in no mean.
//
// It fails on bad options (*regress.OptionError), a series without a group, a table too large for
// memory, responses that overflow, or cancellation.
func (a *Analysis) ComputeSpillover(ctx context.Context, o SpilloverOptions) (*Spillover, error) {
	d, err := a.newDecomposer(o)
	if err != nil {
		return nil, err
	}
	fit, err := a.getResult(ctx)
	if err != nil {
		return nil, err
	}
	return d.decomposeVariance(ctx, a.getProcess(fit))
}

// decomposer makes tables for any fit of an analysis' series.
type decomposer struct {
	shocks
	stepCount int
	bands     []frequencyBand
	labels    []string // of the table's rows
	tableRows []int    // by series
}

func (a *Analysis) newDecomposer(o SpilloverOptions) (*decomposer, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	labels := a.names
	s, err := newShocks(o.Identification, labels, nil)
	if err == nil && o.Groups != nil {
		labels, err = regress.LookupLabels(labels, o.Groups)
	}
	if err != nil {
		return nil, err
	}
	d := &decomposer{shocks: s, stepCount: cmp.Or(o.Steps, DefaultHorizon)}
	for _, label := range labels {
		if !slices.Contains(d.labels, label) {
			d.labels = append(d.labels, label)
		}
		d.tableRows = append(d.tableRows, slices.Index(d.labels, label))
	}
	const workingCopies = 8 // of a series × series matrix: the recursion's state, the impacts and the shares
	cellCount := workingCopies * float64(len(labels)) * float64(len(labels))
	if o.FrequencyBands != nil {
		cellCount += float64(d.stepCount) * (cellCount/4 + float64((len(o.FrequencyBands)+1)*d.stepCount))
	}
	if err := limit.Check(8*cellCount, fmt.Sprintf("a spillover table of %d series over %d steps", len(labels), d.stepCount)); err != nil {
		return nil, err
	}
	d.bands = buildFrequencyBands(o.FrequencyBands, d.stepCount)
	return d, nil
}

func (d *decomposer) decomposeVariance(ctx context.Context, p *statespace.Process) (*Spillover, error) {
	seriesCount := len(d.tableRows)
	squares := linalg.New(seriesCount, seriesCount)
	var responses linalg.Matrix // steps × pairs
	if d.bands != nil {
		responses = linalg.New(d.stepCount, len(squares.Data))
	}
	err := propagate(ctx, p, d.computeImpacts(getMoments(p.Result)), d.stepCount, nil, func(step int, values, _ linalg.Matrix) {
		addSquares(squares, values)
		if d.bands != nil {
			copy(responses.Row(step), values.Data)
		}
	})
	if err != nil {
		return nil, err
	}
	variances := make([]float64, seriesCount)
	for j := range variances {
		variances[j] = floats.Sum(squares.Row(j))
	}
	whole := d.buildTable(squares, variances, 1)
	for _, band := range d.bands {
		band.integrateSquares(squares.Data, responses)
		table := d.buildTable(squares, variances, band.kernel.At(0, 0))
		table.Band = band.label
		whole.Bands = append(whole.Bands, table)
	}
	return whole, nil
}

// buildTable returns the table of sums of squared responses (responding × shocked) as shares of the variances.
// A series without variance has the share that white noise would have, which is bandwidth.
func (d *decomposer) buildTable(squares linalg.Matrix, variances []float64, bandwidth float64) *Spillover {
	size, presentCount := len(d.labels), 0
	shares, memberCounts := linalg.New(size, size), make([]float64, size)
	for j, to := range d.tableRows {
		if variances[j] > 0 {
			memberCounts[to]++
			for i, from := range d.tableRows {
				shares.Row(from)[to] += 100 * (squares.At(j, i) / variances[j])
			}
		}
	}
	s := &Spillover{Names: d.labels, Order: d.orderNames, Shocks: d.describeMethod(), Shares: shares.Dense(),
		To: make([]float64, size), From: make([]float64, size), Net: make([]float64, size)}
	for i := range size {
		row := shares.Row(i)
		for j := range row {
			row[j] /= max(1, memberCounts[j])
			if i != j {
				s.To[i] += row[j]
				s.From[j] += row[j]
			}
		}
		if memberCounts[i] == 0 {
			row[i] = 100 * bandwidth
		} else {
			presentCount++
		}
	}
	floats.SubTo(s.Net, s.To, s.From)
	s.Total = floats.Sum(s.From) / float64(max(1, presentCount))
	return s
}

// EstimateNullTotal returns roughly the generalized total that unrelated series would show under the analysis'
// estimator, in windows of windowLength rows or, if that is 0, in the whole sample. Every sample correlation, and
// every coefficient of least squares, adds its error. It is 0 where the estimator shrinks both.
func (a *Analysis) EstimateNullTotal(windowLength int) float64 {
	var rowCount, lagCount int
	if a.model != nil {
		rowCount = cmp.Or(windowLength, a.model.Rows)
		if a.usesLeastSquares() {
			lagCount = a.model.Lags()
		}
	} else {
		rowCount, lagCount = cmp.Or(windowLength, a.table.x.Rows), a.table.lagCount
		if !a.table.allowsLeastSquares(1, rowCount) || windowLength == 0 && !a.usesLeastSquares() {
			return 0
		}
	}
	if rowCount < 2 {
		return 0
	}
	errorCount := float64((len(a.names) - 1) * (1 + lagCount))
	return 100 * errorCount / (errorCount + float64(rowCount-1))
}
