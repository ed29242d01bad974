package rpca

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/norm"
)

// getDefaultThreshold returns the number of standard deviations that Gaussian noise is unlikely to exceed
// anywhere in the matrix.
func (s *search) getDefaultThreshold() float64 { return max(4, math.Sqrt(2*math.Log(1+10*s.observed))) }

// buildResult forms the two parts, in memory that the search no longer needs.
func (p problem) buildResult(s *search, m *model, unit, threshold float64) *Result {
	svd := truncateSVD(computeFactoredSVD(m.rows.factor, m.cols.factor), 0)
	floats.Scale(unit, svd.Values)
	low, sparse := s.work, s.work
	sparse.Data = m.cols.y.Data
	if sparse.Data == nil {
		sparse = linalg.New(low.Rows, low.Cols)
	}
	svd.Compose(low)
	r := &Result{Low: low.Dense(), Sparse: sparse.Dense(), Factors: convertToFactors(svd), Threshold: threshold}
	rowScales, columnScales, noise := m.rows.noiseScales, m.cols.noiseScales, m.noise*unit
	r.getScore = func(i, j int) float64 { return sparse.At(i, j) / noise / rowScales[i] / columnScales[j] }
	if p.isCovariance() {
		r.symmetrizeLow()
	} else {
		r.Predictability = m.computePredictability()
	}
	cutoff := threshold * noise
	inverseScales := floats.DivTo(make([]float64, low.Cols), newOnes(low.Cols).Data, m.cols.noiseScales)
	bands.Each(low.Rows, low.Cols, func(i int) {
		y, fitted, row := p.y.Row(i), low.Row(i), sparse.Row(i)
		limit := cutoff * m.rows.noiseScales[i]
		floats.SubTo(row, y, fitted)
		outliers := linalg.AppendAbove(make([]int32, 0, 256), row, inverseScales, limit)
		clear(row)
		for _, j := range outliers {
			// Rounding to six digits, as files often do, makes the largest entries the noisiest.
			if residual := y[j] - fitted[j]; math.Abs(residual) > min(100*limit*m.cols.noiseScales[j], 1e-5*math.Abs(y[j])) {
				row[j] = residual
			}
		}
		if p.isCovariance() {
			row[i] = y[i] - fitted[i]
		}
	})
	r.Radii = Radii{Sparse: r.summarize(p.y), Low: floats.Sum(r.Factors.Values)}
	return r
}

// computePredictability returns the share of each column's variance that the other columns predict.
func (m *model) computePredictability() []float64 {
	rowFactor := m.rows.factor.Clone()
	for k := range rowFactor.Rows {
		floats.AddConst(-stat.Mean(rowFactor.Row(k), nil), rowFactor.Row(k))
	}
	images := linalg.Mul(linalg.MulNT(rowFactor, rowFactor), m.cols.factor)
	shares, isExact := m.cols.computeLeverages(), m.isExact()
	for j, leverage := range shares {
		signalVariance := 0.0
		for k := range images.Rows {
			signalVariance += images.At(k, j) * m.cols.factor.At(k, j) / float64(rowFactor.Cols)
		}
		noise := m.noise * m.cols.noiseScales[j]
		noiseVariance := noise * noise
		switch {
		case leverage > 1-1e-6: // a component fits this column alone
			shares[j] = 0
		case isExact:
			shares[j] = 1
		default:
			shares[j] = max(0, 1-noiseVariance/(1-leverage)/(signalVariance+noiseVariance))
		}
	}
	return shares
}

// buildFactorModelResult converts a fit of the standardized matrix to the units of p.y.
func (p problem) buildFactorModelResult(fit *factorFit, view orientation, unit, threshold float64) *Result {
	const minSingularValueShare = 1e-12 // a smaller component is rounding error
	rowFactor, columnFactor := fit.computeFactors()
	scores, errors := fit.computeScores(), fit.errors
	if view.isTransposed {
		columnFactor, rowFactor = view.rows.restoreUnits(rowFactor, columnFactor)
		scores, errors = scores.Transposed(), scaleColumns(errors, view.rows.scales).Transposed()
	}
	rowFactor, columnFactor = view.columns.restoreUnits(rowFactor, columnFactor)
	// The product of the factors is accurate in every column's own units, unlike that of the SVD.
	low, sparse := linalg.MulTN(rowFactor, columnFactor), linalg.New(p.y.Rows, p.y.Cols)
	floats.Scale(unit, low.Data)
	svd := truncateSVD(computeFactoredSVD(rowFactor, columnFactor), minSingularValueShare)
	floats.Scale(unit, svd.Values)
	for i := range low.Rows {
		for j, score := range scores.Row(i) {
			if math.Abs(score) > threshold {
				sparse.Set(i, j, p.y.At(i, j)-low.At(i, j))
			}
		}
	}
	r := &Result{Low: low.Dense(), Sparse: sparse.Dense(), Factors: convertToFactors(svd), Threshold: threshold, getScore: scores.At}
	r.Radii = Radii{Sparse: r.summarize(p.y), Low: floats.Sum(svd.Values)}
	r.Predictability = make([]float64, p.y.Cols)
	for j := range r.Predictability {
		var values []float64
		sumSquaredErrors := 0.0
		for i := range p.y.Rows {
			if math.Abs(scores.At(i, j)) <= fit.rule.threshold {
				values = append(values, (p.y.At(i, j)/unit-view.columns.offsets[j])/view.columns.scales[j])
				sumSquaredErrors += errors.At(i, j) * errors.At(i, j)
			}
		}
		if variance := stat.PopVariance(values, nil); variance > 0 {
			r.Predictability[j] = max(0, 1-sumSquaredErrors/float64(len(values))/variance)
		}
	}
	return r
}

// summarize fills in the figures that follow from the parts, and returns the l1 norm of Sparse.
func (r *Result) summarize(y linalg.Matrix) (l1 float64) {
	type partialSums struct {
		outliers, missing int
		l1, residualNorm  float64
	}
	low, sparse := linalg.From(r.Low), linalg.From(r.Sparse)
	r.Outliers, r.Missing = 0, 0
	residualNorm := 0.0
	for _, t := range bands.Map(y.Rows, y.Cols, func(from, to int) (t partialSums) {
		residual := make([]float64, y.Cols)
		for i := from; i < to; i++ {
			low, sparse := low.Row(i), sparse.Row(i)
			for j, v := range y.Row(i) {
				residual[j] = v - low[j] - sparse[j]
				if math.IsNaN(v) {
					residual[j] = 0
					t.missing++
				}
				size := math.Abs(sparse[j])
				t.l1 += size
				t.outliers += int(-math.Float64bits(size) >> 63) // 1 unless it is zero, without a branch
			}
			t.residualNorm = math.Hypot(t.residualNorm, linalg.Length(residual))
		}
		return t
	}) {
		r.Outliers, r.Missing = r.Outliers+t.outliers, r.Missing+t.missing
		l1, residualNorm = l1+t.l1, math.Hypot(residualNorm, t.residualNorm)
	}
	r.Noise = residualNorm / math.Sqrt(float64(y.Rows*y.Cols-r.Missing))
	return l1
}

// truncateSVD returns the triplets whose values exceed a share of the largest.
func truncateSVD(svd linalg.SVD, share float64) linalg.SVD {
	return svd.Leading(floats.Count(func(v float64) bool { return v > share*svd.Values[0] }, svd.Values))
}

func convertToFactors(svd linalg.SVD) norm.Factors {
	return norm.Factors{Left: svd.Left.Transposed().Dense(), Values: svd.Values, Right: svd.Right.Transposed().Dense()}
}
