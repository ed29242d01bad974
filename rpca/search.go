package rpca

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/stats"
)

// The factorization alternates robust regressions of the rows and of the columns on each other's
// factor. The loss is redescending, with a cutoff proportional to the median absolute residual, so
// data without noise is fitted exactly. When convergence stalls, the rank grows by the components of
// the residual that exceed the largest singular value of the noise.

// Cutoffs, in standard deviations of the noise.
const (
	tightCutoff  = 0.3 // removes the bias of one-signed outliers, but converges slowly
	searchCutoff = 2.0 // converges fast, and is enough where outliers are few
	wideCutoff   = 3.0 // for the final fit: it is efficient under Gaussian noise
)

// search is the state that all of a matrix's candidate models share.
type search struct {
	ctx        context.Context
	reportStep func()

	observed, observedShare float64 // entries that are not missing
	maxRank                 int     // the highest at which they outnumber the parameters
	edgeFactor              float64 // how far noise's singular values exceed those of independent entries
	samplingNoise           float64 // the noise of a correlation, or zero for other data
	work                    linalg.Matrix
	buffers                 [][]float64 // one for each worker
	iterations              int
}

// newSearch prepares to factorize y. samples is as in problem.
func newSearch(ctx context.Context, y linalg.Matrix, samples int, reportStep func()) *search {
	observed := countObserved(y)
	s := &search{
		ctx: ctx, reportStep: reportStep, observed: observed, observedShare: max(observed, 1) / float64(y.Rows*y.Cols),
		edgeFactor: 1, work: linalg.New(y.Rows, y.Cols),
	}
	for s.maxRank < min(y.Rows, y.Cols) && countParameters(s.maxRank+1, y) < observed {
		s.maxRank++
	}
	if samples > 0 { // a sample covariance's noise is skewed when samples are few
		s.edgeFactor += math.Sqrt(float64(y.Rows)/float64(samples)) / 2
		s.samplingNoise = 1 / math.Sqrt(float64(samples))
	}
	return s
}

// refineModel adapts a model that was fitted to a subset of the entries.
func (s *search) refineModel(m *model) {
	s.measureNoise(m, fineSampleSize)
	s.fitPrecisely(m)
}

// estimateTypicalSize returns the median size of a sample of y's nonzero entries, or 1 if it has none.
func estimateTypicalSize(y linalg.Matrix) float64 {
	const sampleSize = 1024
	var sizes []float64
	for i := 0; i < y.Rows; i++ {
		row, targetCount := y.Row(i), len(sizes)+1+sampleSize/y.Rows
		for n := 0; n < len(row) && len(sizes) < targetCount; n++ {
			if size := math.Abs(row[(n+31*i)%len(row)]); size > 0 {
				sizes = append(sizes, size)
			}
		}
		if len(sizes) == targetCount {
			i += y.Rows / sampleSize
		}
	}
	return cmp.Or(stats.Median(sizes), 1)
}

// rescaleEntries returns the entries to fit, in a unit that keeps their squares within range.
func (p problem) rescaleEntries() (y linalg.Matrix, unit float64) {
	const maxEntry = 1e50
	unit = estimateTypicalSize(p.y)
	if unit > 1/maxEntry && p.maxAbsolute < maxEntry {
		return p.y, 1
	}
	y = p.y.Clone()
	for i, v := range y.Data {
		y.Data[i] = clamp(v/unit, -maxEntry, maxEntry)
	}
	return y, unit
}

// fitModel factorizes y. It raises the rank from zero, or from that of the fast start.
func (s *search) fitModel(y linalg.Matrix) *model {
	m := newModel(y)
	if start := s.runFastStart(y, m.floor); start != nil {
		m.rows.factor, m.cols.factor = start.rowFactor, start.columnFactor
		if start.isExact() {
			m.noise, m.isFastStart = maxExactNoise*m.floor, true
			return m
		}
	}
	m.transposeData()
	if min(y.Rows, y.Cols) == 1 { // a vector has rank one
		long, short := m.orderByLength()
		long.factor, short.factor = newOnes(1), long.y.Clone()
		for i, value := range short.factor.Data {
			if math.IsNaN(value) {
				short.factor.Data[i] = 0
			}
		}
		m.noise = m.floor
		return m
	}
	s.measureNoise(m, coarseSampleSize)
	if m.rank() > 0 {
		s.fitCoarsely(m)
	}
	for !m.isExact() && s.ctx.Err() == nil {
		rank := m.rank()
		if !s.addComponents(m, false) {
			break
		}
		s.fitCoarsely(m)
		if m.rank() <= rank {
			m.omitsComponents = true
			break
		}
	}
	if s.lacksSpectralGap(m) { // the fit will be rejected, so refining it is wasted
		return s.tryTruncatedSVD(m)
	}
	s.fitPrecisely(m)
	return s.searchHigherRanks(s.removeLineComponents(m))
}

// lacksSpectralGap reports whether several components of a large data matrix are near its noise.
func (s *search) lacksSpectralGap(m *model) bool {
	const minWeakCount = 3 // fewer can be artifacts of outliers, which the precise fit removes
	return s.samplingNoise == 0 && s.observed > maxSmallSize && !m.isExact() && s.countWeakComponents(m) >= minWeakCount
}

// getMaxNoise returns the noise of the noisiest row and column.
func (m *model) getMaxNoise() float64 {
	return m.noise * floats.Max(m.rows.noiseScales) * floats.Max(m.cols.noiseScales)
}

// isExact reports whether no line has any noise left.
func (m *model) isExact() bool { return m.getMaxNoise() <= maxExactNoise*m.floor }

// A stage holds the settings of a run of iterations.
type stage struct {
	cutoff               float64 // in standard deviations of the noise
	sample               int     // residuals of each line that measure the noise
	tolerance            float64 // the change in the fit, in standard deviations of the noise, at which to stop
	maxStalledIterations int     // iterations without a fall in the noise after which to stop
	waitsForSlowLines    bool    // wait for lines that are far noisier than the rest, even if the fit barely changes
	squaresWeights       bool    // square the weights, so that outliers leave almost no bias
}

// fitCoarsely converges far enough to test the residual for more components. The tight cutoff
// widens with the rank, or the fit would interpolate the few entries within it.
func (s *search) fitCoarsely(m *model) {
	s.iterateStage(m, stage{cutoff: searchCutoff, sample: coarseSampleSize, tolerance: 0.15, maxStalledIterations: 1})
	tight := min(searchCutoff, tightCutoff+3*s.getFittedShare(m))
	s.iterateStage(m, stage{cutoff: tight, sample: coarseSampleSize, tolerance: 0.1, maxStalledIterations: 3, waitsForSlowLines: true})
	s.refitShortLines(m)
}

// fitPrecisely converges to within a small share of its statistical error.
func (s *search) fitPrecisely(m *model) {
	for range 4 {
		s.iterateStage(m, stage{cutoff: wideCutoff, sample: fineSampleSize, tolerance: 0.1 * math.Sqrt(s.getFittedShare(m)), maxStalledIterations: 10, squaresWeights: true})
		if !s.refitShortLines(m) {
			return
		}
	}
}

// getFittedShare returns the share of the residuals that a model has the parameters to bring to zero.
func (s *search) getFittedShare(m *model) float64 {
	return countParameters(m.rank(), m.rows.y) / max(s.observed, 1)
}

// iterateStage refits the rows and the columns in turn.
func (s *search) iterateStage(m *model, st stage) {
	minNoise, minMaxNoise := m.noise, m.getMaxNoise()
	for stalls := 0; stalls < st.maxStalledIterations && !m.isExact() && s.ctx.Err() == nil; stalls++ {
		s.iterations++
		s.reportStep()
		change := s.updateSide(m, &m.rows, &m.cols, st) + s.updateSide(m, &m.cols, &m.rows, st)
		s.measureNoise(m, st.sample)
		// Lines that converge slowly have little weight, so they barely show in the change.
		maxNoise := m.getMaxNoise()
		isLagging := maxNoise >= 10*m.noise && (st.waitsForSlowLines || maxNoise < minMaxNoise/2)
		if change <= st.tolerance*m.noise && !isLagging {
			return
		}
		if m.noise < 0.93*minNoise || maxNoise < 0.9*minMaxNoise {
			minNoise, minMaxNoise, stalls = min(minNoise, m.noise), min(minMaxNoise, maxNoise), -1
		}
	}
}
