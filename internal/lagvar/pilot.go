package lagvar

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/statespace"
)

// pilotLags is the order of the autoregression of each series that precedes a fit, and
// pilotRowsPerLag the rows that it needs for each lag.
const pilotLags, pilotRowsPerLag = 4, 10

// pilot is a preliminary autoregression of one series. It gives the scale of the series' errors,
// which scales its penalty, and a first imputation of its missing values.
type pilot struct {
	means, coefficients []float64 // of the series and then of each lag; a coefficient for each lag
	errorScale          float64
}

// fitPilot uses the rows that have all their lags within their run. windows is scratch space, with
// pilotLags+1 rows as long as the column.
func fitPilot(column []float64, times []statespace.Time, windows linalg.Matrix) pilot {
	for lagCount := pilotLags; ; lagCount /= 2 {
		rowCount, completeCount := 0, 0
		for t := 0; t <= len(column); t++ {
			isObserved := t < len(column) && !math.IsNaN(column[t])
			if isObserved && (times[t].Position > 0 || completeCount == 0) {
				completeCount++
				continue
			}
			if completeCount > lagCount { // the range that ends before t
				for lag := range lagCount + 1 {
					copy(windows.Row(lag)[rowCount:], column[t-completeCount+lagCount-lag:t-lag])
				}
				rowCount += completeCount - lagCount
			}
			completeCount = 0
			if isObserved {
				completeCount = 1
			}
		}
		if rowCount >= pilotRowsPerLag*lagCount {
			return regressWindows(windows.Slice(0, lagCount+1, 0, rowCount))
		}
	}
}

// regressWindows regresses the first row on the others.
func regressWindows(windows linalg.Matrix) pilot {
	const collinearityTolerance = 1e-10
	lagCount, n := windows.Rows-1, windows.Cols
	p := pilot{means: make([]float64, lagCount+1)}
	gram, cross := linalg.New(lagCount, lagCount), linalg.New(lagCount, 1)
	for k := range p.means {
		p.means[k] = floats.Sum(windows.Row(k)) / float64(max(n, 1))
		floats.AddConst(-p.means[k], windows.Row(k))
	}
	for i := range lagCount {
		cross.Set(i, 0, linalg.Dot(windows.Row(i+1), windows.Row(0)))
		for k := range i + 1 {
			gram.Set(k, i, linalg.Dot(windows.Row(i+1), windows.Row(k+1)))
		}
	}
	linalg.Cholesky(gram, collinearityTolerance)
	linalg.SolveUpperT(gram, cross)
	residualSum := linalg.Dot(windows.Row(0), windows.Row(0)) - linalg.Dot(cross.Data, cross.Data)
	p.errorScale = math.Sqrt(max(0, residualSum) / float64(max(1, n-lagCount-1)))
	linalg.SolveUpper(gram, cross)
	p.coefficients = slices.Clone(cross.Data)
	return p
}

// predict returns the expected value of values[index], given the position earlier rows of its run,
// which lie stride apart. A missing one counts as the mean.
func (p pilot) predict(values []float64, index, stride, position int) float64 {
	expected := p.means[0]
	for k, coefficient := range p.coefficients[:min(len(p.coefficients), position)] {
		if past := values[index-(k+1)*stride]; !math.IsNaN(past) {
			expected += coefficient * (past - p.means[k+1])
		}
	}
	return expected
}
