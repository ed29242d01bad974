package rpca

import (
	"math"

	"github.com/varfit/varfit/internal/stats"
)

// A histogram counts sizes in bins of half an octave, which it reads from their bits. It gives
// quantiles to a few percent, several times faster than selection would.
type histogram struct {
	lowest, total int // the bin of counts[0], and the sizes counted
	counts        [256]int32
}

// getBin returns the exponent of v and the first bit of its mantissa.
func getBin(v float64) int { return int(math.Float64bits(v) << 1 >> 52) }

func getBinStart(bin int) float64 { return math.Float64frombits(uint64(bin) << 51) }

// newHistogram returns a histogram for which all sizes well below floor are alike.
func newHistogram(floor float64) histogram { return histogram{lowest: getBin(floor / 4)} }

// add counts the absolute values of x, except NaN.
func (h *histogram) add(x []float64) {
	missing := 0
	for _, v := range x {
		bin := uint(getBin(v) - h.lowest)
		switch {
		case bin < uint(len(h.counts)):
			h.counts[bin]++
		case math.IsNaN(v):
			missing++
		case getBin(v) < h.lowest:
			h.counts[0]++
		default:
			h.counts[len(h.counts)-1]++
		}
	}
	h.total += len(x) - missing
}

// merge adds the counts of other, which has the same floor.
func (h *histogram) merge(other *histogram) {
	for bin, count := range other.counts {
		h.counts[bin] += count
	}
	h.total += other.total
}

// estimateDeviation estimates the standard deviation of the noise from the median of the sizes that are not
// outliers. It skips the smallest, a share that a fit has brought to zero. It overwrites the counts.
func (h *histogram) estimateDeviation(fitted float64) float64 {
	if h.total == 0 {
		return 0
	}
	last := 0 // the counts become cumulative, as far as they need to
	for sum := h.counts[0]; int(sum) < h.total; h.counts[last] = sum {
		last++
		sum += h.counts[last]
	}
	skipped := fitted * float64(h.total)
	quantile := func(share float64, among int32) float64 {
		count := skipped + share*(float64(among)-skipped)
		bin, below := last, int32(0)
		for bin > 0 && h.counts[bin-1] > int32(count) {
			bin--
		}
		if bin > 0 {
			below = h.counts[bin-1]
		}
		from, to := getBinStart(h.lowest+bin), getBinStart(h.lowest+bin+1)
		return from + (to-from)*(count-float64(below))/float64(h.counts[bin]-below)
	}
	// A line that is mostly outliers must not count as a noisy one, so the lower quartile sets an upper bound.
	median := min(3.5*quantile(0.25, h.counts[last]), quantile(0.5, h.counts[last]))
	// Many outliers raise the median, so take it again without those beyond the cutoff.
	inliers := h.counts[min(last, getBin(wideCutoff*stats.NormalScale*median)-h.lowest)]
	return stats.NormalScale * min(median, quantile(0.5, inliers))
}
