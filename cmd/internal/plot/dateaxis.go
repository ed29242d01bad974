package plot

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// minTickCount is the number of boundaries from which a calendar unit labels an axis.
	minTickCount = 3
	// tickSpacing is the minimum distance between two labels, in pixels.
	tickSpacing = 16
)

// buildLabelTicks returns the ticks of an axis that has Labels: the years if they are dates that
// span several, short labels if they are timestamps, and otherwise evenly spaced labels.
func (s scale) buildLabelTicks() []tick {
	var ticks []tick
	for i := max(0, int(math.Ceil(s.low))); i < len(s.Labels) && float64(i) <= s.high; i++ {
		ticks = append(ticks, tick{float64(i), s.Labels[i]})
	}
	if years := s.findBoundaries(ticks, extractYear); len(years) >= minTickCount {
		stride := int(roundUpStep(float64(s.computeStride(years))))
		return slices.DeleteFunc(years, func(t tick) bool {
			year, _ := strconv.Atoi(t.label)
			return year%stride != 0
		})
	}
	// From the coarsest unit to the finest: months, days, six hours, hours, minutes and seconds.
	for _, unit := range []struct {
		duration time.Duration
		layout   string
	}{{0, "2006-01"}, {0, "Jan 2"}, {6 * time.Hour, "15:04"}, {time.Hour, "15:04"}, {time.Minute, "15:04"}, {0, "15:04:05.999"}} {
		boundaries := s.findBoundaries(ticks, func(label string) string { return formatTimestamp(label, unit.duration, unit.layout) })
		if len(boundaries) >= minTickCount {
			ticks = boundaries
			break
		}
	}
	var kept []tick
	for i, stride := 0, s.computeStride(ticks); i < len(ticks); i += stride {
		kept = append(kept, ticks[i])
	}
	return kept
}

// findBoundaries returns the ticks at which shorten's result differs from that of the previous
// label, labeled with that result. An empty result is no boundary.
func (s scale) findBoundaries(ticks []tick, shorten func(label string) string) (boundaries []tick) {
	if len(ticks) == 0 {
		return nil
	}
	previous := shorten(s.Labels[max(0, int(ticks[0].value)-1)])
	for _, t := range ticks {
		current := shorten(t.label)
		if current != "" && current != previous {
			boundaries = append(boundaries, tick{t.value, current})
		}
		previous = current
	}
	return boundaries
}

// computeStride returns the least n for which every nth of the evenly spaced ticks fits on the axis.
func (s scale) computeStride(ticks []tick) int {
	if len(ticks) < 2 {
		return 1
	}
	var maxWidth float64
	for _, t := range ticks {
		maxWidth = max(maxWidth, newLabelStyle(start).width(t.label))
	}
	distance := math.Abs(s.mapToPixel(ticks[len(ticks)-1].value)-s.mapToPixel(ticks[0].value)) / float64(len(ticks)-1)
	return int(min(math.Ceil((min(maxWidth, maxNameWidth)+tickSpacing)/distance), float64(len(s.Labels))))
}

// extractYear returns the year that opens a label such as 2024-03-01 or 2024 Q1, or else "".
func extractYear(label string) string {
	if len(label) > 5 && strings.Trim(label[:4], "0123456789") == "" && strings.ContainsRune("- ", rune(label[4])) {
		return label[:4]
	}
	return ""
}

// formatTimestamp truncates a label such as 2024-03-01 09:30:00 to a multiple of duration, and
// formats it by layout. Midnight is shown as its date. Any other label gives "".
func formatTimestamp(label string, duration time.Duration, layout string) string {
	const zoneLength = len("-07:00")
	if end := len(label) - zoneLength; end >= len(time.DateTime) && strings.ContainsRune("+-", rune(label[end])) {
		label = label[:end]
	}
	timestamp, err := time.Parse(time.DateTime, label)
	if err != nil {
		return ""
	}
	timestamp = timestamp.Truncate(duration)
	if duration > 0 && timestamp.Hour() == 0 && timestamp.Minute() == 0 {
		layout = "Jan 2"
	}
	return timestamp.Format(layout)
}
