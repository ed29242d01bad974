package video

import (
	"math"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/stats"
)

// An aligner estimates the camera's motion between a reference image and a frame: an exhaustive search
// for a translation at low resolution, then a robust affine Lucas-Kanade fit from coarse to fine.
// Both use only a few hundred edge pixels.
type aligner struct {
	layout
	features    [][]feature // by pyramid level, finest first
	brightness  float64
	isSceneWide bool // the features span most of the width, so they are not all on one object
}

// A feature is the pixel of the reference with the strongest horizontal or vertical gradient in its cell of a grid.
type feature struct {
	x, y  int
	value float64
	gradient
}

// A gradient is the differences between the two horizontal and the two vertical neighbors of a pixel.
type gradient struct{ dx, dy float64 }

const (
	// minFeatures is the minimum number of features that determine a transform.
	minFeatures = 24
	// matchSimilarity admits a rotation of 45°, or a change of contrast by 2.4 times.
	matchSimilarity = 0.7
	// minMatchFraction is well above the fraction of features that match by chance, about 0.06.
	minMatchFraction = 0.15
)

func newAligner(l layout, reference frame) *aligner {
	pyramid := l.buildPyramid(reference)
	a := &aligner{layout: l, brightness: l.computeBrightness(pyramid)}
	for _, view := range pyramid {
		a.features = append(a.features, selectFeatures(view, float64(l.level)))
	}
	const minSpan = 0.6          // of the width; uniformly distributed features span 0.9
	coarsest := len(pyramid) - 1 // at which noise gives no features
	a.isSceneWide = computeFeatureSpan(a.features[coarsest]) >= minSpan*float64(pyramid[coarsest].width)
	return a
}

// computeFeatureSpan returns the distance between the 5th and 95th percentiles of the features' columns.
func computeFeatureSpan(features []feature) float64 {
	columns := make([]float64, len(features))
	for i, f := range features {
		columns[i] = float64(f.x)
	}
	return stats.Quantile(columns, 0.95) - stats.Quantile(columns, 0.05)
}

// buildPyramid returns the luma of f, and that halved until its shorter side has at most 80 pixels.
func (l layout) buildPyramid(f frame) []planeView {
	const maxCoarseSide = 80
	pyramid := []planeView{l.getPlaneView(f, 0)}
	for fine := pyramid[0]; min(fine.width, fine.height) > maxCoarseSide; fine = pyramid[len(pyramid)-1] {
		coarse := planeView{make([]uint16, fine.width/2*(fine.height/2)), fine.width / 2, fine.height / 2}
		for y := range coarse.height {
			top, bottom, row := fine.samples[2*y*fine.width:], fine.samples[(2*y+1)*fine.width:], coarse.samples[y*coarse.width:][:coarse.width]
			for x := range row {
				row[x] = uint16((int(top[2*x]) + int(top[2*x+1]) + int(bottom[2*x]) + int(bottom[2*x+1]) + 2) >> 2)
			}
		}
		pyramid = append(pyramid, coarse)
	}
	return pyramid
}

// computeBrightness returns the mean luma above black, which is at least one gray level.
func (l layout) computeBrightness(pyramid []planeView) float64 {
	samples, sum := pyramid[len(pyramid)-1].samples, 0
	for _, sample := range samples {
		sum += int(sample)
	}
	return max(float64(sum)/float64(len(samples))-float64(l.black), float64(l.level))
}

func (p planeView) getGradient(x, y int) gradient {
	i := y*p.width + x
	return gradient{float64(int(p.samples[i+1]) - int(p.samples[i-1])), float64(int(p.samples[i+p.width]) - int(p.samples[i-p.width]))}
}

// selectFeatures takes horizontal and vertical gradients from alternate cells.
func selectFeatures(view planeView, level float64) (features []feature) {
	const gridSize, minContrast = 21, 12 // cells a side; gray levels
	innerWidth, innerHeight := view.width-2, view.height-2
	stride := 1 + min(view.width, view.height)/400
	for cell := range gridSize * gridSize {
		column, row := cell%gridSize, cell/gridSize
		offset := []int{1, view.width}[cell%2]
		best, bestContrast := feature{}, int(minContrast*level)
		for y := 1 + row*innerHeight/gridSize; y <= (row+1)*innerHeight/gridSize; y += stride {
			for x := 1 + column*innerWidth/gridSize; x <= (column+1)*innerWidth/gridSize; x += stride {
				i := y*view.width + x
				if difference := int(view.samples[i+offset]) - int(view.samples[i-offset]); max(difference, -difference) > bestContrast {
					best.x, best.y, bestContrast = x, y, max(difference, -difference)
				}
			}
		}
		if best.x > 0 {
			best.value, best.gradient = float64(view.samples[best.y*view.width+best.x]), view.getGradient(best.x, best.y)
			features = append(features, best)
		}
	}
	return features
}

// computeSimilarity returns 1 if other is g times gain, and falls to 0 as their direction or magnitude differ.
func (g gradient) computeSimilarity(other gradient, gain float64) float64 {
	product := gain * (g.dx*other.dx + g.dy*other.dy)
	return (product + math.Abs(product)) / (gain*gain*(g.dx*g.dx+g.dy*g.dy) + other.dx*other.dx + other.dy*other.dy)
}

// sampleFeature returns the bilinear value and gradient of view at t(f), or zeros if that is out of view.
func (p planeView) sampleFeature(f feature, t transform) (value float64, g gradient) {
	x, y := t.mapPoint(float64(f.x), float64(f.y))
	if !(x >= 1 && y >= 1 && x < float64(p.width-2) && y < float64(p.height-2)) {
		return 0, g
	}
	left, top := int(x), int(y)
	weightsX, weightsY := [2]float64{float64(left+1) - x, x - float64(left)}, [2]float64{float64(top+1) - y, y - float64(top)}
	for corner := range 4 {
		weight, cornerGradient := weightsX[corner%2]*weightsY[corner/2], p.getGradient(left+corner%2, top+corner/2)
		value += weight * float64(p.samples[(top+corner/2)*p.width+left+corner%2])
		g.dx += weight * cornerGradient.dx
		g.dy += weight * cornerGradient.dy
	}
	return value, g
}

// hasFeatures reports whether the reference has enough edges for its motion to be estimated. Those
// of a single object on a textureless background do not count: their motion is not the camera's.
func (a *aligner) hasFeatures() bool { return a.isSceneWide && len(a.features[0]) >= minFeatures }

// estimateMotion returns the transform from the reference to f, and the fraction of features that match
// under it. The transform is the identity unless motion is evident. Without features the fraction is 1.
func (a *aligner) estimateMotion(f frame) (transform, float64) {
	if !a.hasFeatures() {
		return transform{}, 1
	}
	if fraction, ok := a.checkStationary(a.getPlaneView(f, 0)); ok {
		return transform{}, fraction
	}
	pyramid := a.buildPyramid(f)
	gain := a.computeBrightness(pyramid) / a.brightness
	coarsest := len(pyramid) - 1
	t := searchTranslation(pyramid[coarsest], a.features[coarsest], gain)
	for level := coarsest; level >= 0; level-- {
		t = a.refineTransform(pyramid[level], a.features[level], t, gain)
		if level > 0 {
			t = t.rescale(2)
		}
	}
	return a.validateTransform(pyramid[0], t, gain)
}

// checkStationary is the fast path of a fixed camera. It returns the fraction of features that are
// almost unchanged in view, and whether that is most of the horizontal and most of the vertical gradients.
func (a *aligner) checkStationary(view planeView) (fraction float64, ok bool) {
	const minSimilarity, minFraction = 0.95, 0.6
	var counts, totals [2]float64
	for _, f := range a.features[0] {
		direction := 0
		if math.Abs(f.dy) > math.Abs(f.dx) {
			direction = 1
		}
		totals[direction]++
		if f.computeSimilarity(view.getGradient(f.x, f.y), 1) > minSimilarity {
			counts[direction]++
		}
	}
	return (counts[0] + counts[1]) / (totals[0] + totals[1]), counts[0] >= minFraction*totals[0] && counts[1] >= minFraction*totals[1]
}

// searchTranslation returns the best integer translation, of up to an eighth of the shorter side.
func searchTranslation(view planeView, features []feature, gain float64) (best transform) {
	const featureCount = 80
	radius, stride := min(view.width, view.height)/8, len(features)/featureCount|1 // odd, to keep both directions
	bestScore := 0.0
	for dy := -radius; dy <= radius; dy++ {
		for dx := -radius; dx <= radius; dx++ {
			score := 0.0
			for i := 0; i < len(features); i += stride {
				f := &features[i]
				if x, y := f.x+dx, f.y+dy; x > 0 && y > 0 && x < view.width-1 && y < view.height-1 {
					score += f.computeSimilarity(view.getGradient(x, y), gain)
				}
			}
			if score > bestScore {
				best, bestScore = transform{0: float64(dx), 3: float64(dy)}, score
			}
		}
	}
	return best
}

// refineTransform improves t by Gauss-Newton steps on the luma at features, with a free gain and offset.
// A feature's weight falls with its residual and with the dissimilarity of its gradients, so objects do not count.
func (a *aligner) refineTransform(view planeView, features []feature, t transform, gain float64) transform {
	const (
		maxIterations  = 4
		parameterCount = 8
		tolerance      = 0.1 // pixels
		residualScale  = 15  // gray levels, of the Cauchy weight
		damping        = 400 // like one more feature with a slope of 20 gray levels a pixel
	)
	level := float64(a.level)
	jacobian, residuals := linalg.New(parameterCount, len(features)), linalg.New(1, len(features))
	centerX, centerY, offset := float64(view.width)/2, float64(view.height)/2, 0.0
	for range maxIterations {
		for i, f := range features {
			value, g := view.sampleFeature(f, t)
			reference := (f.value - float64(a.black)) / level
			residual := gain*reference + offset - (value-float64(a.black))/level
			weight := f.computeSimilarity(g, gain) / math.Sqrt(1+residual*residual/(residualScale*residualScale))
			slopeX, slopeY := (g.dx+gain*f.dx)/(4*level), (g.dy+gain*f.dy)/(4*level)
			u, v := float64(f.x)/centerX-1, float64(f.y)/centerY-1
			for k, derivative := range [parameterCount]float64{slopeX, slopeX * u, slopeX * v, slopeY, slopeY * u, slopeY * v, -reference, -residualScale} {
				jacobian.Set(k, i, weight*derivative)
			}
			residuals.Data[i] = weight * residual
		}
		gram, step := linalg.MulNT(jacobian, jacobian), linalg.MulNT(jacobian, residuals)
		for k := range parameterCount {
			gram.Set(k, k, gram.At(k, k)+damping)
		}
		linalg.Cholesky(gram, 0)
		linalg.SolveFactored(gram, step)
		for axis := 0; axis < len(t); axis += 3 {
			t[axis] += step.Data[axis] - step.Data[axis+1] - step.Data[axis+2]
			t[axis+1] += step.Data[axis+1] / centerX
			t[axis+2] += step.Data[axis+2] / centerY
		}
		gain, offset = gain+step.Data[6], offset+residualScale*step.Data[7]
		if linalg.Length(step.Data[:len(t)]) < tolerance {
			break
		}
	}
	return t
}

// validateTransform returns t if it explains view clearly better than the identity, otherwise the identity,
// with the fraction of features that match. If part of the scene stays exactly in position, an object moved.
func (a *aligner) validateTransform(view planeView, t transform, gain float64) (transform, float64) {
	const (
		minDisplacement   = 0.5 // pixels
		maxDistortion     = 0.1 // of the linear part: about 6° of rotation
		minImprovement    = 0.1 // of the identity's dissimilarity
		exactSimilarity   = 0.9
		maxStaticFraction = 0.1
	)
	var movedScore, staticScore, movedMatches, staticMatches, staticOnly float64
	weight := 1 / float64(len(a.features[0]))
	for _, f := range a.features[0] {
		_, g := view.sampleFeature(f, t)
		moved, static := f.computeSimilarity(g, gain), f.computeSimilarity(view.getGradient(f.x, f.y), gain)
		movedScore, staticScore = movedScore+weight*moved, staticScore+weight*static
		if moved > matchSimilarity {
			movedMatches += weight
		} else if static > exactSimilarity {
			staticOnly += weight
		}
		if static > matchSimilarity {
			staticMatches += weight
		}
	}
	distortion := max(math.Abs(t[1]), math.Abs(t[2]), math.Abs(t[4]), math.Abs(t[5]))
	if a.getMaxDisplacement(t) > minDisplacement && distortion < maxDistortion && movedMatches > minMatchFraction &&
		movedScore-staticScore > minImprovement*(1-staticScore) && staticOnly < maxStaticFraction {
		return t, movedMatches
	}
	return transform{}, staticMatches
}
