package video

import (
	"math"
	"math/bits"
	"slices"

	"github.com/varfit/varfit/internal/stats"
)

// A sampleScale relates sample values to gray levels, the unit of every threshold in this package.
// In 8-bit frames the two are equal. A 16-bit file may hold 12-bit data, or temperatures that span
// a hundredth of its range, so there the scale is estimated.
type sampleScale struct {
	black      float32 // the luma sample at gray level 0
	level      float32 // sample values in one gray level
	white      float32 // the luma sample that a preview shows as white
	saturation float32 // the largest sample that the sensor gives
}

// estimateScale returns the scale of a clip that starts with frames.
func (l layout) estimateScale(frames []packedFrame) sampleScale {
	if !l.deep {
		return sampleScale{level: 1, white: math.MaxUint8, saturation: math.MaxUint8}
	}
	const (
		pixelCount    = 4096
		contentLevels = 200 // between the 1st and 99th percentiles of a well-exposed 8-bit frame
		maxLevels     = 800 // in the same range of a sensor with very little noise
		blackMargin   = 30  // gray levels below the 1st percentile
		maxNoise      = 3   // gray levels, in a scene without contrast
		// A hot object or a cold sky can stretch the range far beyond the contrast within the scene.
		contrastUnits    = 8  // the distance over which local contrast is measured
		rangePerContrast = 12 // the range of a photograph over the 90th percentile of its local contrast, at most
		maxRangeRatio    = 16 // by which the range is reduced
	)
	var values, steps, contrasts []float64
	for _, index := range spaceEvenly(len(frames), maxKeyFrames) {
		for j := range pixelCount {
			pixel := scatterIndex(j, pixelCount, l.countPixels(), j)
			value := float64(l.getSample(frames[index], pixel))
			values = append(values, value)
			for _, offset := range []int{1, l.width} {
				other := (pixel + offset*contrastUnits*l.getUnit()) % l.countPixels()
				contrasts = append(contrasts, math.Abs(value-float64(l.getSample(frames[index], other))))
			}
			if index > 0 {
				steps = append(steps, math.Abs(value-float64(l.getSample(frames[index-1], pixel))))
			}
		}
	}
	low, high := stats.Quantile(values, 0.01), stats.Quantile(values, 0.99)
	contentRange := high - low
	level := contentRange / contentLevels
	if noise := stats.Median(steps) / (math.Sqrt2 * normalQuartile); noise > 0 {
		contentRange = min(contentRange, max(rangePerContrast*stats.Quantile(contrasts, 0.9), contentRange/maxRangeRatio))
		level = min(level, max(noise, contentRange/maxLevels))
		level = max(level, noise/maxNoise)
	}
	level = max(level, 1)
	scale := sampleScale{black: float32(max(0, low-blackMargin*level)), level: float32(level), saturation: math.MaxUint16}
	scale.white = float32(high + blackMargin*level)
	// A 10-, 12- or 14-bit sensor saturates at 1023, 4095 or 16383.
	if peak := uint(slices.Max(values)); l.planes == 1 && peak >= 1023 && bits.OnesCount(peak+1) == 1 && high == float64(peak) {
		scale.saturation = float32(peak)
	}
	return scale
}
