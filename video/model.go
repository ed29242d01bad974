package video

import (
	"slices"

	"github.com/varfit/varfit/internal/linalg"
)

// A backgroundModel is the left factor of the low-rank part: a basis whose combinations are the empty
// scene under each illumination. Most of the basis derives from the mean image and is never stored.
// Being smooth, that part generalizes to new illumination and cannot imitate an object.
type backgroundModel struct {
	layout
	mean       []float32    // by sample, less its plane's origin
	patterns   [][]float32  // learned changes of illumination that are not smooth, such as one lamp
	chromaLuma []float32    // the mean's luma at each chroma sample
	positions  [2][]float32 // for luma and chroma, each column's position from −1 to 1
	probe      probe
}

// An illumination is one frame's column of the right factor. All zeros gives the mean image.
type illumination []float64

// The entries of an illumination.
const (
	gainConstant = iota // the gain is a quadratic in the position
	gainX
	gainY
	gainXX
	gainXY
	gainYY
	toneCurve
	blackLevel
	tintBlue // white balance
	tintRed
	smoothRank // the weights of the patterns follow
)

func newBackgroundModel(l layout, mean []float32, patterns [][]float32) *backgroundModel {
	m := &backgroundModel{layout: l, mean: mean, patterns: patterns}
	for plane := range m.positions {
		width, _ := l.getPlaneSize(plane)
		m.positions[plane] = make([]float32, width)
		for x := range width {
			m.positions[plane][x] = float32(normalizePosition(x, width))
		}
	}
	if l.planes > 1 {
		width, height := l.getPlaneSize(1)
		m.chromaLuma = make([]float32, 0, width*height)
		for y := range height {
			for x := range width {
				m.chromaLuma = append(m.chromaLuma, mean[(y*l.width+x)<<l.shift])
			}
		}
	}
	m.probe = newProbe(m)
	return m
}

// normalizePosition maps indexes 0 to length-1 into (−1, 1).
func normalizePosition(index, length int) float64 { return float64(2*index+1)/float64(length) - 1 }

// subtractOrigins subtracts from each sample of an image its plane's origin, and returns the image.
func (l layout) subtractOrigins(samples []float32) []float32 {
	for plane := range l.planes {
		from, to := l.getPlaneRange(plane)
		origin := l.getOrigin(plane)
		for i := from; i < to; i++ {
			samples[i] -= origin
		}
	}
	return samples
}

// renderRow writes row y of a plane of the background under illumination c to dst, which has the row's length.
func (m *backgroundModel) renderRow(dst []float32, c illumination, plane, y int) {
	const midGray, whiteLevel = 128, 255 // give all entries of c about the same effect
	from, to := m.getRowRange(plane, y)
	_, height := m.getPlaneSize(plane)
	v := normalizePosition(y, height)
	gain := [4]float32{float32(1 + c[gainConstant] + v*(c[gainY]+v*c[gainYY])), float32(c[gainX] + v*c[gainXY]), float32(c[gainXX])}
	if plane == 0 {
		gain[3] = float32(c[toneCurve]) / (whiteLevel * m.level)
		linalg.Shade(dst, m.mean[from:to], m.positions[0], &gain, m.black+midGray*m.level*float32(c[blackLevel]))
	} else {
		linalg.Shade(dst, m.mean[from:to], m.positions[1], &gain, m.getOrigin(plane))
		linalg.AddScaled(dst, float32(c[tintBlue+plane-1]), m.chromaLuma[y*len(dst):])
	}
	for k, pattern := range m.patterns {
		linalg.AddScaled(dst, float32(c[smoothRank+k]), pattern[from:to])
	}
}

// renderBackground writes the background under illumination c to dst, and returns dst.
func (m *backgroundModel) renderBackground(dst frame, c illumination) frame {
	return m.renderRows(dst, func(row []float32, plane, y int) { m.renderRow(row, c, plane, y) })
}

// renderRows writes to dst the rows that fill computes, rounded and saturated as by a camera, and returns dst.
func (l layout) renderRows(dst frame, fill func(row []float32, plane, y int)) frame {
	row := make([]float32, l.width)
	for plane := range l.planes {
		width, height := l.getPlaneSize(plane)
		for y := range height {
			fill(row[:width], plane, y)
			from, to := l.getRowRange(plane, y)
			linalg.RoundSamples(dst[from:to], row, l.saturation)
		}
	}
	return dst
}

// addImage returns f with change added to each sample.
func (l layout) addImage(f frame, change []float32) frame {
	return l.renderRows(l.newFrame(), func(row []float32, plane, y int) {
		from, _ := l.getRowRange(plane, y)
		copy(row, change[from:])
		linalg.AddScaledSamples(row, 1, f[from:])
	})
}

// maxPatterns bounds the learned part of a model's rank.
const maxPatterns = 4

// fitModel returns the model that explains frames without objects: their mean, and up to patternCount
// principal components of what smooth illumination leaves. A component is kept only if it exceeds the
// noise and is incoherent, as robust PCA requires: spread over the image, and over several frames.
func fitModel(l layout, frames []frame, patternCount int) *backgroundModel {
	const (
		minAmplitude    = 0.5 // gray levels, root mean square
		minNoiseRatio   = 4   // over the median eigenvalue
		minPixelSupport = 0.02
		maxLeverage     = 0.6 // of one frame; a change in two or more frames has at most 0.5
	)
	weights := slices.Repeat([]float64{1 / float64(len(frames))}, len(frames))
	m := newBackgroundModel(l, l.subtractOrigins(newSeries(frames).combineImages(weights, l.countSamples())), nil)
	residuals, c := linalg.New(len(frames), len(m.probe.indexes)), make(illumination, smoothRank)
	for k, f := range frames {
		observed := m.probe.observeFrame(f)
		linalg.MulVec(c, m.probe.inverse, observed)
		m.probe.computeResiduals(residuals.Row(k), observed, c)
	}
	values, vectors := linalg.SymEigen(linalg.MulNT(residuals, residuals))
	minValue := max(minAmplitude*minAmplitude*float64(len(residuals.Data)), minNoiseRatio*values[len(values)/2])
	loadings := linalg.Mul(vectors, residuals)
	var patterns [][]float32
	for k := range min(maxPatterns, len(frames)/2) {
		vector := vectors.Row(k) // sums to zero
		peak := max(slices.Max(vector), -slices.Min(vector))
		if len(patterns) < patternCount && values[k] > minValue && peak*peak < maxLeverage && computeSupport(loadings.Row(k)) > minPixelSupport {
			patterns = append(patterns, newSeries(frames).combineImages(vector, l.countSamples()))
		}
	}
	if patterns == nil {
		return m
	}
	return newBackgroundModel(l, m.mean, patterns)
}

// computeSupport returns the participation ratio of x: the fraction of its entries that it effectively occupies.
func computeSupport(x []float64) float64 {
	var squares, fourths float64
	for _, v := range x {
		squares += v * v
		fourths += v * v * v * v
	}
	return squares * squares / fourths / float64(len(x))
}

// absorbRuns returns the model with its mean changed so that the background of key would match its frame in runs.
func (m *backgroundModel) absorbRuns(key *keyFrame, runs []run) *backgroundModel {
	const minGain = 0.25
	gain := float32(max(minGain, 1+key.illumination[gainConstant]+key.illumination[toneCurve]/2))
	mean := slices.Clone(m.mean)
	m.forEachRange(runs, func(from, to int) {
		for i := from; i < to; i++ {
			mean[i] = m.mean[i] + key.getResidual(i)/gain
		}
	})
	return newBackgroundModel(m.layout, mean, m.patterns)
}
