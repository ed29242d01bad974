package preprocess

import (
	"math"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/stats"
)

const (
	// The harmonics resolve features of the yearly cycle that last two weeks, or four rows if that is longer.
	maxHarmonicCount, minRowsPerWave = 12, 8
	// minYearlySignificance is the F ratio below which a harmonic is shrunk to zero.
	minYearlySignificance = 2
)

// minYearLength is the number of rows in a year from which harmonics describe it better than a profile of phases.
const minYearLength = 50

// MeasureYearLength returns the average number of rows in a year, or 0 if the rows are undated or irregular.
func (s *Source) MeasureYearLength() float64 {
	const hoursPerYear = 365.2425 * 24
	index := s.Panel.Index
	if len(index.Times) < 2 || index.Calendar.Irregular {
		return 0
	}
	return float64(len(index.Times)-1) * hoursPerYear / index.Times[len(index.Times)-1].Sub(index.Times[0]).Hours()
}

// FitYearlyCycle returns the harmonics of the yearly cycle in one run of linked levels, or nil if
// there are under two years or no harmonic repeats from year to year. period is the longest seasonal cycle, or 0.
//
// Each whole year gives one estimate of each harmonic, after its trend is removed. Their mean is
// shrunk by their variance (the positive-part James-Stein estimator), so a random walk keeps none.
func FitYearlyCycle(data statespace.Data, yearLength float64, period int) *Effects {
	n := data.Levels.Rows
	yearCount := int(float64(n) / yearLength)
	if yearLength < minYearLength || yearCount < 2 {
		return nil
	}
	window := int(math.Round(yearLength))
	yearCount = min(yearCount, n/window)
	basis := evaluateHarmonics(data.Times, yearLength, min(maxHarmonicCount, window/minRowsPerWave)).Transposed()
	effects := &Effects{YearLength: yearLength, Harmonics: linalg.New(basis.Rows, data.Levels.Cols)}
	ForEachColumn(data.Levels, func(_, j int, column []float64) {
		var estimates [][]float64
		if period == window { // its profile takes the peaks
			removeSpikes(column)
		}
		detrendByYear(column[n-yearCount*window:], window, func(year int, detrended []float64) {
			estimate, from := make([]float64, basis.Rows), n-(yearCount-year)*window
			linalg.MulVec(estimate, basis.Slice(0, basis.Rows, from, from+window), detrended)
			estimates = append(estimates, estimate)
		})
		for k := 0; k < basis.Rows && len(estimates) >= 2; k += 2 {
			mean := shrinkHarmonic(estimates, k) * complex(2/float64(window), 0)
			effects.Harmonics.Set(k, j, real(mean))
			effects.Harmonics.Set(k+1, j, imag(mean))
		}
	})
	if linalg.Length(effects.Harmonics.Data) == 0 {
		return nil
	}
	return effects
}

// removeSpikes replaces each value with the median of the five around it. The harmonics of a peak of one or two rows,
// such as a holiday's, would ripple through the whole year.
func removeSpikes(column []float64) {
	const width = 5
	var window, sorted [width]float64
	copy(window[1:], column)
	for t := width - 1; t < len(column); t++ {
		copy(window[:], window[1:])
		window[width-1] = column[t]
		if sorted = window; !HasMissing(window[:]) {
			column[t-width/2] = stats.Median(sorted[:])
		}
	}
}

// detrendByYear calls visit with each year of the column that is mostly observed, less its mean and
// the slope between the neighboring years' means. Missing values become zero.
func detrendByYear(column []float64, window int, visit func(year int, detrended []float64)) {
	const minObservedShare = 0.8
	means := make([]float64, len(column)/window)
	for year := range means {
		total, count := 0.0, 0.0
		for _, v := range column[year*window:][:window] {
			if !math.IsNaN(v) {
				total += v
				count++
			}
		}
		if means[year] = total / count; count < minObservedShare*float64(window) {
			means[year] = math.NaN()
		}
	}
	for year, mean := range means {
		before, after := year, year
		if year > 0 && !math.IsNaN(means[year-1]) {
			before--
		}
		if year+1 < len(means) && !math.IsNaN(means[year+1]) {
			after++
		}
		if math.IsNaN(mean) || before == after {
			continue
		}
		slope, values := (means[after]-means[before])/float64((after-before)*window), column[year*window:][:window]
		for t, v := range values {
			if values[t] = v - mean - slope*(float64(t)-float64(window-1)/2); math.IsNaN(v) {
				values[t] = 0
			}
		}
		visit(year, values)
	}
}

// shrinkHarmonic returns the shrunken mean of the estimates of one harmonic, whose sine is at index k.
func shrinkHarmonic(estimates [][]float64, k int) complex128 {
	count := float64(len(estimates))
	var mean complex128
	for _, estimate := range estimates {
		mean += complex(estimate[k]/count, estimate[k+1]/count)
	}
	variance := 0.0
	for _, estimate := range estimates {
		deviation := complex(estimate[k], estimate[k+1]) - mean
		variance += (real(deviation)*real(deviation) + imag(deviation)*imag(deviation)) / (count * (count - 1))
	}
	// The critical value rises as the variance loses degrees of freedom.
	threshold := minYearlySignificance * variance * (1 + 2/(count-1))
	if power := real(mean)*real(mean) + imag(mean)*imag(mean); power > threshold {
		return mean * complex(1-threshold/power, 0)
	}
	return 0
}
