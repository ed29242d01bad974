package regress

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/solve"
)

// fold is a set of rows to fit on, with what the solvers need of them, and perhaps rows to validate on.
type fold struct {
	*problem
	ranges        []rowRange
	rows          int
	observedCount []int // the number of rows, by equation

	// The second moments, unless the problem is wide. Fewer lags use their leading corner.
	gram, cross         linalg.Matrix
	responseMeanSquares []float64
	// The rows themselves, if the problem is wide, some responses are missing, or loadRows was called.
	data variables
	// The Gram matrices of equations with missing responses, where the rows are many and such equations few.
	equationGrams map[int]linalg.Matrix

	holdout      variables
	errorFactors errorFactors // set before a reduced-rank fit
	convexLosses map[convexLossKey]solve.Loss
}

// maxGramSize is the number of predictors beyond which a Gram matrix is formed only for longer data.
const maxGramSize = 2600

func (p *problem) isWide() bool { return p.countPredictors(p.Lags) > max(maxGramSize, p.Rows) }

func (p *problem) hasMissingResponses() bool {
	return slices.ContainsFunc(p.responses, func(j int) bool { return p.y[j].observedCount < p.Rows })
}

// checkMemory rejects a problem whose folds would not fit in memory.
func (p *problem) checkMemory(folds int) error {
	m, d, n := float64(p.countPredictors(p.Lags)), float64(len(p.responses)), float64(p.Rows)
	cells := 0.0
	if !p.isWide() {
		cells += m * (m + d)
	}
	if p.isWide() || p.hasMissingResponses() {
		cells += n * (m + d)
	}
	return limit.Check(8*cells*float64(folds+1), fmt.Sprintf("a fit of %.0f equations on %.0f predictors", d, m-1))
}

// newFullFold returns the fold of all rows.
func (p *problem) newFullFold(ctx context.Context) (*fold, error) {
	if err := p.checkMemory(0); err != nil {
		return nil, err
	}
	return p.newFold(ctx, nil, rowRange{0, p.Rows}, 1, rowRange{0, p.Rows})
}

// newFold returns the fold of the given ranges, which are those of base with change added (sign 1)
// or taken away (sign −1). A nil base has no rows.
func (p *problem) newFold(ctx context.Context, base *fold, change rowRange, sign float64, ranges ...rowRange) (f *fold, err error) {
	f = &fold{problem: p, ranges: ranges, rows: countRows(ranges)}
	f.observedCount = slices.Repeat([]int{f.rows}, len(p.responses))
	if p.isWide() || p.hasMissingResponses() {
		if err := f.loadRows(ctx); err != nil {
			return nil, err
		}
		for j := range f.observedCount {
			f.observedCount[j] -= zeroMissing(slices.Clone(f.data.y.Row(j)))
		}
	}
	if p.isWide() {
		return f, nil
	}
	m, d := p.countPredictors(p.Lags), len(p.responses)
	// Rows that start on a cache line make the lasso's gradient faster.
	f.gram, f.cross, f.responseMeanSquares = linalg.New(m, (m+7)&^7).Slice(0, m, 0, m), linalg.New(m, d), make([]float64, d)
	baseWeight, weight := 0.0, sign/float64(f.rows)
	if base != nil {
		baseWeight = float64(base.rows) / float64(f.rows)
		f.gram.CopyFrom(base.gram)
		f.cross.CopyFrom(base.cross)
		linalg.Axpy(baseWeight, base.responseMeanSquares, f.responseMeanSquares)
	}
	hasMissing := p.hasMissingResponses()
	err = p.visitBlocks(ctx, []rowRange{change}, forFitting, func(x, y linalg.Matrix) {
		for t := range y.Rows {
			row := y.Row(t)
			if hasMissing {
				zeroMissing(row)
			}
			for j, v := range row {
				f.responseMeanSquares[j] += weight * v * v
			}
		}
		linalg.Syrk(f.gram, weight, x, baseWeight)
		linalg.Gemm(f.cross, weight, x, true, y, false, baseWeight)
		baseWeight = 1
	})
	if err == nil && hasMissing {
		f.addEquationGrams()
	}
	return f, err
}

// loadRows sets f.data, unless it is set.
func (f *fold) loadRows(ctx context.Context) (err error) {
	if f.data.x.Rows == 0 {
		f.data, err = f.readVariables(ctx, forFitting, f.ranges...)
	}
	return err
}

// hasManyPredictors reports whether ridge regressions on the lags are faster through the kernel matrix XXᵀ than through the Gram matrix.
func (f *fold) hasManyPredictors(lags int) bool {
	const minPredictorsPerRow = 2 // the kernel matrix has to be formed first
	return f.countPredictors(lags) > minPredictorsPerRow*f.rows
}

// addEquationGrams gives each equation with missing responses the Gram matrix of its own rows, if that
// is much faster to work from than the rows and takes little memory.
func (f *fold) addEquationGrams() {
	const maxCells = 1 << 22
	m, partial := f.gram.Rows, slices.DeleteFunc(slices.Clone(f.observedCount), func(n int) bool { return n == f.rows })
	if 4*m > f.rows || len(partial)*m*m > maxCells {
		return
	}
	f.equationGrams = map[int]linalg.Matrix{}
	for j, n := range f.observedCount {
		if n == f.rows {
			continue
		}
		// Summing the rows that are there, not subtracting the rest, keeps an absent predictor exactly zero.
		var present []int
		for t, v := range f.data.y.Row(j) {
			if !math.IsNaN(v) {
				present = append(present, t)
			}
		}
		f.equationGrams[j] = linalg.New(m, m)
		for chunk := range slices.Chunk(present, 512) {
			rows := linalg.New(m, len(chunk))
			for i := range m {
				from, to := f.data.x.Row(i), rows.Row(i)
				for k, t := range chunk {
					to[k] = from[t]
				}
			}
			linalg.Gemm(f.equationGrams[j], 1/float64(f.rows), rows, false, rows, true, 1)
		}
	}
}

// zeroMissing replaces each NaN with zero, and counts them.
func zeroMissing(values []float64) (count int) {
	for t, v := range values {
		if math.IsNaN(v) {
			values[t], count = 0, count+1
		}
	}
	return count
}

// minValidationRows is the number of rows below which none can be spared for validation.
const minValidationRows = 8

// newFolds returns count folds for validation, or a number that suits the problem if count is 0.
func (p *problem) newFolds(ctx context.Context, count int) (folds []*fold, err error) {
	count, size := p.planFolds(count)
	if err := p.checkMemory(count); err != nil {
		return nil, err
	}
	var base *fold
	if !p.Ordered {
		if base, err = p.newFullFold(ctx); err != nil {
			return nil, err
		}
	}
	for k, done := 0, 0; k < count; k++ {
		var f *fold
		holdout := rowRange{p.Rows - (count-k)*size, p.Rows - (count-k-1)*size}
		if p.Ordered {
			f, err = p.newFold(ctx, base, rowRange{done, holdout.start}, 1, rowRange{0, holdout.start})
			base, done = f, holdout.start
		} else {
			f, err = p.newFold(ctx, base, holdout, -1, rowRange{0, holdout.start}, rowRange{holdout.end, p.Rows})
		}
		if err != nil {
			return nil, err
		}
		if f.holdout, err = p.readVariables(ctx, forMeasuring, holdout); err != nil {
			return nil, err
		}
		folds = append(folds, f)
	}
	return folds, nil
}

// planFolds returns the number of folds and the rows that each holds out. Ordered folds validate on
// consecutive blocks at the end: the last half, third or fifth, as it takes to have enough errors to compare models.
func (p *problem) planFolds(count int) (foldCount, holdoutSize int) {
	const (
		// The thresholds count cells: rows × equations.
		fiveFoldCells    = 5000
		halfHoldoutCells = 20_000
		threeFoldCells   = 50_000
		// With fewer than manyRowsPerPredictor, choices are less clear, and three folds are kept for longer.
		threeFoldWideCells, manyRowsPerPredictor = 200_000, 5
		// More holdout cells than this, or than minHoldoutLimit rows, add memory but no precision.
		maxHoldoutCells, minHoldoutLimit = 1 << 22, 200
	)
	cells := p.Rows * len(p.responses)
	switch {
	case count > 0:
	case !p.Ordered || cells < fiveFoldCells:
		count = 5
	case cells < threeFoldCells || cells < threeFoldWideCells && p.Rows < manyRowsPerPredictor*p.countPredictors(p.Lags):
		count = 3
	default:
		count = 1
	}
	count = min(count, p.Rows/2)
	switch {
	case count == 1:
		holdoutSize = p.Rows / 5
	case p.Ordered && cells < halfHoldoutCells:
		holdoutSize = p.Rows / (2 * count)
	case p.Ordered:
		holdoutSize = max(1, p.Rows/(3*count))
	default:
		holdoutSize = p.Rows / count
	}
	return count, min(holdoutSize, max(minHoldoutLimit, maxHoldoutCells/count/(p.countPredictors(p.Lags)+len(p.responses))))
}

// getUnpenalized returns a function that lists an equation's unpenalized predictors, or nil if centering has removed them all.
func (f *fold) getUnpenalized(ownLags int) func(equation int) []int32 {
	if f.Fixed == 0 && ownLags == 0 && f.rows == f.Rows && !f.hasMissingResponses() && f.plain {
		return nil
	}
	unpenalized := f.listUnpenalized(ownLags)
	return func(j int) []int32 { return unpenalized[j] }
}

// listUnpenalized returns, by equation, the intercept, the fixed predictors and up to ownLags own lags.
func (f *fold) listUnpenalized(ownLags int) [][]int32 {
	const minRowsPerOwnLag = 8 // for a series with missing values, which may be short
	lists := make([][]int32, len(f.responses))
	for j, response := range f.responses {
		count := ownLags
		if f.observedCount[j] < f.rows {
			count = min(count, f.observedCount[j]/minRowsPerOwnLag)
		}
		lists[j] = make([]int32, 0, f.countPredictors(0)+count)
		for i := range f.countPredictors(0) {
			lists[j] = append(lists[j], int32(i))
		}
		for lag := range count {
			lists[j] = append(lists[j], int32(f.countPredictors(lag)+response))
		}
	}
	return lists
}

// computeLagWeights returns lag^decay for each predictor.
func (p *problem) computeLagWeights(lags int, decay float64) []float64 {
	weights := slices.Repeat([]float64{1}, p.countPredictors(0))
	for lag := range lags {
		weights = append(weights, slices.Repeat([]float64{math.Pow(float64(lag+1), decay)}, p.Sources)...)
	}
	return weights
}

// scaleLambda converts a lambda for the whole problem to this fold, whose gradient is noisier.
func (f *fold) scaleLambda(lambda float64) float64 {
	return min(lambda*math.Sqrt(float64(f.Rows)/float64(f.rows)), solve.InfiniteLambda)
}
