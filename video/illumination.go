package video

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/stats"
)

// A probe is a background model at about a thousand scattered samples, in gray levels. An illumination
// has so few entries that these determine it as well as the whole frame would, at a constant cost.
type probe struct {
	sampleScale
	indexes   []int         // the samples, luma first
	lumaCount int           // how many are luma
	mean      []float64     // the mean image at each sample
	edges     []probeEdge   // the luma samples at which the mean has an edge
	basis     linalg.Matrix // entries of an illumination × samples
	inverse   linalg.Matrix // maps a difference from the mean to its least-squares illumination
}

// A probeEdge is two nearby pixels, and their luma above black in the mean image.
type probeEdge struct {
	indexes [2]int
	means   [2]float32
}

// findEdges returns, for each of pixels, the pair with its right or lower neighbor if their contrast is clear.
func (m *backgroundModel) findEdges(pixels []int) (edges []probeEdge) {
	const minContrast = 10 // gray levels
	distance := 3 * m.getUnit()
	for _, i := range pixels {
		for _, j := range []int{i + distance, i + distance*m.width} {
			if j < m.countPixels() && getMagnitude(m.mean[i]-m.mean[j]) > minContrast*m.level {
				edges = append(edges, probeEdge{[2]int{i, j}, [2]float32{m.mean[i], m.mean[j]}})
				break
			}
		}
	}
	return edges
}

func newProbe(m *backgroundModel) probe {
	const rowCount, columnCount = 48, 20 // in luma; chroma has half of each
	p := probe{sampleScale: m.sampleScale}
	rank := smoothRank + len(m.patterns)
	columns := make([][]float64, rank+1) // the background under each unit illumination, and last the mean
	row := make([]float32, m.width)
	for plane := range m.planes {
		width, height := m.getPlaneSize(plane)
		rows, perRow := min(height, rowCount>>min(plane, 1)), min(width, columnCount>>min(plane, 1))
		for i := range rows {
			y := scatterIndex(i, rows, height, len(p.indexes))
			from, _ := m.getRowRange(plane, y)
			for j := range perRow {
				p.indexes = append(p.indexes, from+scatterIndex(j, perRow, width, len(p.indexes)))
			}
			for k := range columns {
				unit := make(illumination, rank+1)
				unit[k] = 1
				m.renderRow(row[:width], unit, plane, y)
				for _, index := range p.indexes[len(p.indexes)-perRow:] {
					columns[k] = append(columns[k], float64(row[index-from])/float64(p.level))
				}
			}
		}
		if plane == 0 {
			p.lumaCount, p.edges = len(p.indexes), m.findEdges(p.indexes)
		}
	}
	p.mean, p.basis = columns[rank], linalg.New(rank, len(p.indexes))
	for k := range rank {
		floats.SubTo(p.basis.Row(k), columns[k], p.mean)
	}
	p.inverse = computeRidgeInverse(p.basis)
	return p
}

// scatterIndex returns an index in one of partCount equal parts of a length. The golden ratio varies
// it from one sequenceNumber to the next, so that no periodic texture aliases with the samples.
func scatterIndex(part, partCount, length, sequenceNumber int) int {
	_, offset := math.Modf(float64(sequenceNumber) * math.Phi)
	return int((float64(part) + offset) * float64(length) / float64(partCount))
}

// computeRidgeInverse returns (BBᵀ + λI)⁻¹B. The ridge suppresses combinations that change the samples
// by less than about a gray level, which in a textureless scene would fit noise.
func computeRidgeInverse(basis linalg.Matrix) linalg.Matrix {
	gram := linalg.MulNT(basis, basis)
	for k := range gram.Rows {
		gram.Set(k, k, gram.At(k, k)+float64(basis.Cols))
	}
	linalg.Cholesky(gram, 0)
	inverse := basis.Clone()
	linalg.SolveFactored(gram, inverse)
	return inverse
}

// observeFrame returns the difference of f from the mean at each sample.
func (p *probe) observeFrame(f frame) []float64 {
	observed, scale := make([]float64, len(p.indexes)), 1/float64(p.level)
	for i, index := range p.indexes {
		observed[i] = float64(f[index])*scale - p.mean[i]
	}
	return observed
}

// An illuminationFit is a local optimum of the robust fit.
type illuminationFit struct {
	illumination
	residuals []float64
	threshold float64 // residuals beyond it are outliers
}

// fitIllumination returns the illumination that best explains f, objects aside. The problem has local
// optima. A start from the gain at the visible edges is right however large the objects are. A start
// from the median gain finds a global change in a textureless scene, and one from least squares finds a
// strong lamp on part of the scene; these two can also fit a large object, so they need a clear advantage.
func (p *probe) fitIllumination(f frame) illumination {
	const (
		cleanThreshold = 10   // gray levels
		cleanFraction  = 0.85 // with this many residuals below cleanThreshold, a smooth model needs no other start
		minAdvantage   = 3    // samples that only another optimum explains, for each that only the first does
	)
	observed := p.observeFrame(f)
	gain, hasEdges := p.computeEdgeGain(f)
	first := p.refineFit(p.newIllumination(gain), observed, estimateMinorityThreshold)
	inlierFraction := newHistogram(first.residuals[:p.lumaCount]).getProbability(cleanThreshold)
	if inlierFraction > cleanFraction && p.basis.Rows == smoothRank {
		return first.illumination
	}
	best := first
	if !hasEdges || inlierFraction < 0.5 {
		best = p.refineFit(p.newIllumination(p.computeMedianGain(observed)), observed, estimateMajorityThreshold)
	}
	if p.basis.Rows > smoothRank {
		start := p.newIllumination(0)
		linalg.MulVec(start, p.inverse, observed)
		other := p.refineFit(start, observed, estimateMajorityThreshold)
		threshold := min(best.threshold, other.threshold)
		if other.computeLoss(threshold) < best.computeLoss(threshold) {
			best = other
		}
	}
	threshold := min(best.threshold, first.threshold)
	explainsMajority := estimateMajorityThreshold(best.residuals[:p.lumaCount]) <= 2*threshold
	if explainsMajority && best.countExclusiveInliers(first, threshold) >= minAdvantage*first.countExclusiveInliers(best, threshold) {
		return best.illumination
	}
	return first.illumination
}

// newIllumination returns the illumination that multiplies the mean by 1 + gain.
func (p *probe) newIllumination(gain float64) illumination {
	c := make(illumination, p.basis.Rows)
	c[gainConstant] = gain
	return c
}

// computeEdgeGain returns the median relative change of luma at the edges that f preserves, which are
// not occluded. It is zero, and ok is false, if there are too few of them.
func (p *probe) computeEdgeGain(f frame) (gain float64, ok bool) {
	const minEdgeCount, maxRelativeError = 12, 0.25
	changes := make([]float64, 0, len(p.edges))
	for _, edge := range p.edges {
		first, second := float32(f[edge.indexes[0]])-p.black, float32(f[edge.indexes[1]])-p.black
		ratio := (first + second) / (edge.means[0] + edge.means[1])
		expected := ratio * (edge.means[0] - edge.means[1])
		if getMagnitude(first-second-expected) < maxRelativeError*getMagnitude(expected) {
			changes = append(changes, float64(ratio-1))
		}
	}
	if len(changes) < minEdgeCount {
		return 0, false
	}
	return stats.Median(changes), true
}

// computeMedianGain returns the typical relative change of luma.
func (p *probe) computeMedianGain(observed []float64) float64 {
	const darkLevel, stride = 8, 7
	var changes []float64
	for i := 0; i < p.lumaCount; i += stride {
		changes = append(changes, observed[i]/(max(p.mean[i]-float64(p.black/p.level), 0)+darkLevel))
	}
	return stats.Median(changes)
}

// refineFit improves c by alternating projections (Netrapalli and others, 2014): the sparse part takes
// the residuals beyond a threshold, and the low-rank part is fitted to the rest.
func (p *probe) refineFit(c illumination, observed []float64, estimateThreshold func(residuals []float64) float64) illuminationFit {
	const (
		maxIterations = 6
		minThreshold  = 3
		tolerance     = 0.004 // a step of c that changes a mid-gray by half a level
	)
	fit := illuminationFit{illumination: c, residuals: make([]float64, len(observed))}
	previous, target := slices.Clone(c), make([]float64, len(observed))
	saturated := float64(p.saturation/p.level) - 1
	for range maxIterations {
		p.computeResiduals(fit.residuals, observed, c)
		fit.threshold = max(minThreshold, estimateThreshold(fit.residuals[:p.lumaCount]))
		for i, residual := range fit.residuals {
			outlier := math.Float64bits(residual) // an integer, for a conditional move instead of a branch
			if math.Abs(residual) <= fit.threshold {
				outlier = 0
			}
			target[i] = observed[i] - math.Float64frombits(outlier)
			if observed[i]+p.mean[i] > saturated && residual < 0 {
				target[i] = observed[i] - residual
			}
		}
		linalg.MulVec(c, p.inverse, target)
		if floats.Distance(c, previous, math.Inf(1)) < tolerance {
			break
		}
		copy(previous, c)
	}
	return fit
}

// computeResiduals sets dst to observed less the first len(c) rows of the basis, weighted by c.
func (p *probe) computeResiduals(dst, observed []float64, c illumination) {
	copy(dst, observed)
	var rows [smoothRank + maxPatterns]int32
	var weights [len(rows)]float64
	for k, weight := range c {
		rows[k], weights[k] = int32(k), -weight
	}
	linalg.AddRows(dst, p.basis, rows[:len(c)], weights[:len(c)])
}

// computeLoss returns the truncated quadratic loss.
func (f illuminationFit) computeLoss(threshold float64) (loss float64) {
	for _, residual := range f.residuals {
		loss += min(residual*residual, threshold*threshold)
	}
	return loss
}

// countExclusiveInliers counts the samples that f explains within threshold, and other misses by twice that.
func (f illuminationFit) countExclusiveInliers(other illuminationFit, threshold float64) (count int) {
	for i, residual := range f.residuals {
		if math.Abs(residual) <= threshold && math.Abs(other.residuals[i]) > 2*threshold {
			count++
		}
	}
	return count
}

// inlierDeviations is the threshold of an outlier, in standard deviations of the inliers.
const inlierDeviations = 2.5

// estimateMajorityThreshold returns the outlier threshold of residuals of which most are inliers.
func estimateMajorityThreshold(residuals []float64) float64 {
	return inlierDeviations * newHistogram(residuals).getQuantile(0.5) / normalQuartile
}

// estimateMinorityThreshold returns the outlier threshold of residuals of which as few as a quarter are inliers.
// The first estimate is from a low quantile of their magnitudes, and each later one from the median of those below the last.
func estimateMinorityThreshold(residuals []float64) float64 {
	const probability, iterations = 0.2, 3
	h := newHistogram(residuals)
	threshold := inlierDeviations * h.getQuantile(probability) / (math.Sqrt2 * math.Erfinv(probability))
	for range iterations {
		threshold = inlierDeviations * h.getQuantile(h.getProbability(threshold)/2) / normalQuartile
	}
	return threshold
}

const binsPerLevel = 2

// A histogram holds the cumulative counts of magnitudes, in gray levels. It gives quantiles several
// times faster than selection, and each frame needs a few.
type histogram [128 * binsPerLevel]int32

func getBin(level float64) int { return min(int(math.Abs(level)*binsPerLevel), len(histogram{})-1) }

func newHistogram(levels []float64) *histogram {
	var h histogram
	for _, level := range levels {
		h[getBin(level)]++
	}
	for bin := 1; bin < len(h); bin++ {
		h[bin] += h[bin-1]
	}
	return &h
}

func (h *histogram) getQuantile(probability float64) float64 {
	bin, _ := slices.BinarySearch(h[:], int32(math.Ceil(probability*float64(h[len(h)-1]))))
	return (float64(bin) + 0.5) / binsPerLevel
}

// getProbability returns the fraction of magnitudes up to level.
func (h *histogram) getProbability(level float64) float64 {
	return float64(h[getBin(level)]) / float64(h[len(h)-1])
}
