package rpca

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/stats"
)

// The factor model is robust factor analysis, fitted by expectation maximization (EM). Each row is
// a multivariate Student t vector with a low-rank plus diagonal scatter matrix. Missing entries and
// outliers are both excluded from the likelihood, and imputed by their conditional means.

const (
	// minNoiseVariance, relative to a column's variance, keeps the precision matrix invertible in float64.
	minNoiseVariance = 1e-11
	// maxFullEigenSize is the number of variables up to which each step computes every eigenvalue.
	maxFullEigenSize = 200
	// maxPartialRank bounds the rank, and so the cost of a step, above maxFullEigenSize.
	maxPartialRank = 150
	// maxScaleSample is the number of rows that are enough to estimate a column's residual scale.
	maxScaleSample = 2048
	// The absolute value of a standard normal variable is below normalTailQuantile with tailProbability.
	tailProbability, normalTailQuantile = 0.9, 1.6449
)

// factorModel holds the parameters. With z = (y − means)/noiseScales, a row's precision matrix is
// I − basisᵀ·diag(gains)·basis. A step replaces the slices and never writes to them, so a copy of
// the struct is a snapshot.
type factorModel struct {
	means, noiseScales []float64
	basis              linalg.Matrix // rank × variables, orthonormal
	gains              []float64     // the share of each component that is signal, in (0, 1)

	// Calibration of the leave-one-out residuals, whose model variance is right only up to a factor.
	residualCenters, residualScales []float64 // by column
	typicalDistance                 float64   // the median Mahalanobis distance of a row, per entry
	rowLeverages                    []float64
}

// factorFit is the state of EM on one standardized matrix.
type factorFit struct {
	factorModel
	y         linalg.Matrix
	isOutlier []bool // by entry, in row-major order
	rule      outlierRule
	meanField bool // approximate each row's conditional distribution, which is too costly to compute
	subspace  linalg.Subspace

	// Results of the last expectation step.
	completed            linalg.Matrix // y, with conditional means at the excluded entries
	errors               linalg.Matrix // y less its leave-one-out prediction; NaN where missing
	residuals            linalg.Matrix // errors, over their standard deviations under the model
	rowScales, distances []float64
	imputationCovariance linalg.Matrix // summed over the rows, in units of noiseScales; upper triangle
	precisionDiagonal    []float64

	serialScores map[int]float64 // of the outliers that the serial correction found, by row-major index
}

// newFactorFit starts from independent standard normal variables, and imputes the outliers, given as row-major indexes.
func newFactorFit(y linalg.Matrix, outliers []int) *factorFit {
	f := allocateFactorFit(y, factorModel{
		means: make([]float64, y.Cols), noiseScales: newOnes(y.Cols).Data, basis: linalg.New(0, y.Cols),
		residualCenters: make([]float64, y.Cols), residualScales: newOnes(y.Cols).Data,
		typicalDistance: 1, rowLeverages: make([]float64, y.Rows),
	}, make([]bool, len(y.Data)))
	f.markOutliers(outliers)
	f.rule.isSticky = true
	f.runExpectationStep()
	f.rule.isSticky = false
	f.markOutliers(outliers) // a model without factors has no evidence to clear them
	return f
}

func (f *factorFit) markOutliers(indexes []int) {
	for _, index := range indexes {
		f.isOutlier[index] = true
	}
}

func allocateFactorFit(y linalg.Matrix, model factorModel, isOutlier []bool) *factorFit {
	return &factorFit{
		factorModel: model, y: y, isOutlier: isOutlier, meanField: needsMeanField(y),
		rule:      outlierRule{threshold: fitThreshold, tailExponent: fitTailExponent},
		completed: linalg.New(y.Rows, y.Cols), errors: linalg.New(y.Rows, y.Cols), residuals: linalg.New(y.Rows, y.Cols),
		rowScales: make([]float64, y.Rows), distances: make([]float64, y.Rows),
	}
}

// computeRowWeights returns Huber weights of the rows, normalized to sum to 1.
func (f *factorFit) computeRowWeights() []float64 {
	weights := make([]float64, f.y.Rows)
	for i, scale := range f.rowScales {
		weights[i] = 1 / scale
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}

// computeScores returns each entry's robust z-score, or NaN where it is missing.
func (f *factorFit) computeScores() linalg.Matrix {
	scores := linalg.New(f.y.Rows, f.y.Cols)
	for i, rowScale := range f.rowScales {
		for j, residual := range f.residuals.Row(i) {
			scores.Set(i, j, f.standardizeResidual(residual, j, rowScale))
		}
	}
	for index, score := range f.serialScores {
		scores.Data[index] = score
	}
	return scores
}

// calibrateResiduals updates the calibration, and returns each column's leave-one-out residual
// variance in a complete row.
func (f *factorFit) calibrateResiduals() []float64 {
	f.typicalDistance = max(stats.Median(stats.DropMissing(f.distances)), minNoiseVariance)
	f.residualCenters, f.residualScales = make([]float64, f.y.Cols), make([]float64, f.y.Cols)
	variances := make([]float64, f.y.Cols)
	bands.Each(f.y.Cols, 8*min(f.y.Rows, maxScaleSample), func(j int) {
		inliers, outliers := f.sampleResiduals(j)
		// One pseudo-observation at the typical variance covers a column with few entries.
		meanSquare := (linalg.Dot(inliers, inliers) + f.typicalDistance) / float64(len(inliers)+1)
		center := stats.Median(inliers)
		sizes := append(inliers, outliers...)
		for k, residual := range sizes {
			sizes[k] = math.Abs(residual - center)
		}
		// The inliers of a heavy-tailed or intermittent column would shrink its scale step by step,
		// until most of its variation counted as outliers.
		unit := f.noiseScales[j] / math.Sqrt(f.precisionDiagonal[j])
		scale := max(math.Sqrt(meanSquare), stats.Quantile(sizes, tailProbability)/normalTailQuantile, math.Sqrt(minNoiseVariance)/unit)
		f.residualCenters[j], f.residualScales[j] = center, scale
		variances[j] = max(meanSquare*unit*unit, minNoiseVariance)
	})
	return variances
}

// sampleResiduals returns up to maxScaleSample of column j's residuals, over their rows' scales.
func (f *factorFit) sampleResiduals(j int) (inliers, outliers []float64) {
	stride := 1 + (f.y.Rows-1)/maxScaleSample
	inliers = make([]float64, 0, f.y.Rows/stride+1)
	for first := 0; first < f.y.Rows; first += stride {
		i := min(first+first/stride%stride, f.y.Rows-1) // a varying phase avoids aliasing with a period
		switch residual := f.residuals.At(i, j) / f.rowScales[i]; {
		case math.IsNaN(residual):
		case f.isOutlier[i*f.y.Cols+j]:
			outliers = append(outliers, residual)
		default:
			inliers = append(inliers, residual)
		}
	}
	return inliers, outliers
}

// runMaximizationStep updates the parameters. Each column's noise variance becomes regularization times its
// leave-one-out residual variance, as in Jöreskog's image factor analysis.
func (f *factorFit) runMaximizationStep(regularization float64) {
	variances := f.calibrateResiduals()
	noiseScales, rescaling := make([]float64, f.y.Cols), make([]float64, f.y.Cols)
	for j, variance := range variances {
		noiseScales[j] = math.Sqrt(regularization * variance)
		rescaling[j] = f.noiseScales[j] / noiseScales[j]
	}
	weights := f.computeRowWeights()
	f.means, f.noiseScales = linalg.Mul(asRow(weights), f.completed).Data, noiseScales
	whitened := f.whitenCompleted()
	for i, weight := range weights {
		floats.Scale(math.Sqrt(weight), whitened.Row(i))
	}
	scatter := scaleRows(scaleColumns(f.imputationCovariance, rescaling), rescaling)
	linalg.Syrk(scatter, 1, whitened, 1/float64(f.y.Rows))

	eigenvalues, eigenvectors := f.decomposeScatter(scatter)
	f.gains = shrinkEigenvalues(eigenvalues, float64(f.y.Cols)/float64(f.y.Rows))
	f.basis = eigenvectors.Slice(0, len(f.gains), 0, f.y.Cols)
	projections := linalg.MulNT(whitened, f.basis)
	f.rowLeverages = make([]float64, f.y.Rows)
	for i := range f.rowLeverages {
		f.rowLeverages[i] = weights[i]
		for k, gain := range f.gains {
			f.rowLeverages[i] += gain * projections.At(i, k) * projections.At(i, k) / eigenvalues[k]
		}
	}
}

// whitenCompleted returns the completed matrix less the means, over the noise scales.
func (f *factorFit) whitenCompleted() linalg.Matrix {
	whitened, inverseScales := f.completed.Clone(), computeReciprocals(f.noiseScales)
	bands.Each(whitened.Rows, whitened.Cols, func(i int) {
		linalg.Axpy(-1, f.means, whitened.Row(i))
		linalg.MulEach(whitened.Row(i), inverseScales)
	})
	return whitened
}

// decomposeScatter returns the leading eigenvalues of scatter, and its eigenvectors as rows.
func (f *factorFit) decomposeScatter(scatter linalg.Matrix) ([]float64, linalg.Matrix) {
	if scatter.Rows <= maxFullEigenSize {
		return linalg.SymEigen(scatter)
	}
	const minNewComponents = 16
	svd := f.subspace.Top(scatter, min(2*len(f.gains)+minNewComponents, maxPartialRank), 1)
	return svd.Values, svd.Right
}

// shrinkEigenvalues returns the gain of each leading eigenvalue that exceeds the Marchenko–Pastur
// edge of unit noise. The gains minimize the squared error (Gavish and Donoho, 2017).
func shrinkEigenvalues(eigenvalues []float64, aspectRatio float64) (gains []float64) {
	const maxGain = 1 - 1e-13 // keeps the precision matrix positive definite
	for _, eigenvalue := range eigenvalues {
		excess := eigenvalue - aspectRatio - 1
		if !(excess > 2*math.Sqrt(aspectRatio)) {
			break
		}
		gains = append(gains, min(math.Sqrt(excess*excess-4*aspectRatio)/eigenvalue, maxGain))
	}
	return gains
}

// computeFactors returns the posterior mean of the signal, as rowFactorᵀ·columnFactor.
func (f *factorFit) computeFactors() (rowFactor, columnFactor linalg.Matrix) {
	rowFactor = scaleRows(linalg.MulNT(f.basis, f.whitenCompleted()), f.gains)
	return standardization{offsets: f.means, scales: f.noiseScales}.restoreUnits(rowFactor, f.basis)
}

// dropInsignificantOffset moves the column means, in the original units, into the span of the factors
// if they lie within sampling error of it, so that they add no rank.
func (f *factorFit) dropInsignificantOffset(columns standardization, regularization float64) {
	const criticalValue = 3 // standard deviations of the chi-squared statistic
	offset := floats.DivTo(make([]float64, f.y.Cols), columns.offsets, columns.scales)
	floats.Add(offset, f.means)
	floats.Div(offset, f.noiseScales)
	linalg.Gemm(asRow(offset), -1, linalg.MulNT(asRow(offset), f.basis), false, f.basis, false, 1)
	statistic := float64(f.y.Rows) * regularization * linalg.Dot(offset, offset)
	if degrees := float64(f.y.Cols - f.basis.Rows); statistic <= degrees+criticalValue*math.Sqrt(2*degrees) {
		floats.Mul(offset, f.noiseScales)
		f.means = floats.SubTo(offset, f.means, offset)
	}
}
