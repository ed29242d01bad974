package rpca

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/stats"
)

const (
	// maxShortLineLength is the length up to which a line is too short to show a noise level of its own.
	maxShortLineLength = 24
	// exactTolerance is the noise, relative to a typical entry, at which a fit counts as exact.
	exactTolerance = 1e-9
	// maxExactNoise is the multiple of a model's floor up to which its noise counts as zero.
	maxExactNoise = 10
	// The residuals to sample from each line, while searching and for the final fit.
	coarseSampleSize, fineSampleSize = 64, 256
)

// measureNoise estimates the noise and each line's noise scale from the medians of absolute residuals,
// of which it samples about count from each line.
func (s *search) measureNoise(m *model, count int) {
	// The longer lines go last and set the noise, since their estimates are more precise.
	long, short := m.orderByLength()
	if short.y.Cols-m.rank() > maxShortLineLength {
		s.measureSide(m, short, long, count)
	} else {
		short.noiseScales = newOnes(short.y.Rows).Data
		count *= 8
	}
	s.measureSide(m, long, short, count)
}

// measureSide updates the noise and own's noise scales. A line keeps the scale 1 unless its
// noise differs significantly from the median line's.
func (s *search) measureSide(m *model, own, other *side, count int) {
	const maxSampledLines = 200 // lines that are enough to find the typical one
	samples := s.sampleResiduals(own, other, min(own.y.Cols, int(float64(count)/s.observedShare)))
	fitted := s.getFittedShare(m)
	levels, observed := make([]float64, samples.Rows), make([]int, samples.Rows)
	bands.Each(samples.Rows, 2*samples.Cols, func(i int) {
		sizes := newHistogram(m.floor)
		sizes.add(samples.Row(i))
		if sizes.total > maxShortLineLength/2 && sizes.total*own.y.Cols/samples.Cols-m.rank() > maxShortLineLength {
			levels[i], observed[i] = max(sizes.estimateDeviation(fitted), m.floor), sizes.total
		}
	})
	var typical []float64
	sampledLines := other.order[:min(maxSampledLines, samples.Rows)]
	for _, i := range sampledLines {
		if observed[i] > 0 {
			typical = append(typical, levels[i])
		}
	}
	m.noise = stats.Median(typical)
	if 2*len(typical) <= len(sampledLines) {
		sizes := newHistogram(m.floor)
		sizes.add(samples.Data[:samples.Rows*samples.Cols])
		m.noise = max(sizes.estimateDeviation(fitted), m.floor)
	}
	for i, level := range levels {
		own.noiseScales[i] = 1
		// An estimate from n entries has a relative standard error of about 1/√n; the critical value is 3.
		if excess := (level - m.noise) / (level + m.noise) * 2; excess*excess*float64(observed[i]) > 9 {
			own.noiseScales[i] = level / m.noise
		}
		level = m.noise * own.noiseScales[i]
		own.noiseLevels[i], own.noiseDecays[i] = level, own.noiseLevels[i]/level
	}
}

// sampleResiduals samples count residuals of each of own's lines, over other's noise scales, into s.work.
func (s *search) sampleResiduals(own, other *side, count int) linalg.Matrix {
	indexes := slices.Sorted(slices.Values(own.order[:count]))
	basis, weights := linalg.New(other.factor.Rows, count), make([]float64, count)
	for c, j := range indexes {
		weights[c] = 1 / other.noiseScales[j]
		for k := range basis.Rows {
			basis.Set(k, c, other.factor.At(k, j))
		}
	}
	samples := linalg.Matrix{Rows: own.y.Rows, Cols: count, Stride: count, Data: s.work.Data}
	linalg.Gemm(samples, 1, own.factor, true, basis, false, 0)
	bands.Each(samples.Rows, 2*count, func(i int) {
		y, row, zeros := own.y.Row(i), samples.Row(i), 0
		for c, j := range indexes {
			row[c] = (y[j] - row[c]) * weights[c]
			if y[j] == 0 {
				zeros++
			}
		}
		// A fit of zero matches the zeros of counts exactly, which shows nothing unless they are most of the line.
		if zeros > count/8 && zeros < count/2 {
			for c, j := range indexes {
				if y[j] == 0 {
					row[c] = math.NaN()
				}
			}
		}
	})
	return samples
}

// getCutoffScale returns the standard deviation by which a line's cutoff is measured. Noise that falls fast is only
// error in the fit, which a wider cutoff removes sooner. The widening stops well short of the size
// of an entry, where it would let outliers in.
func (m *model) getCutoffScale(own *side, line int) float64 {
	noise := m.noise * own.noiseScales[line]
	return max(noise, min(noise*min(own.noiseDecays[line], 10), 0.02*m.floor/exactTolerance))
}
