package plot

import (
	"cmp"
	"image/color"
	"slices"
)

// A Chart is lines, points and bands against two axes. Whatever has a name is in its legend.
type Chart struct {
	Title         string
	X, Y          Axis
	Series        []Series
	Bands         []Band  // drawn under the series; where they overlap they are darker
	Marks         []Mark  // vertical lines
	Width, Height float64 // in CSS pixels; 0 is 720×400, or less in a Grid
}

// A Series is a line through points, broken where one is missing.
type Series struct {
	Name  string
	X, Y  []float64 // a nil X is 0, 1, 2…
	Color Color
	Style Style
}

// A Style is how a Series is drawn.
type Style int

// The styles.
const (
	Solid Style = iota
	Dashed
	Points     // no line
	LinePoints // a solid line and its points
)

// A Band is the area between two lines.
type Band struct {
	Name            string
	X, Lower, Upper []float64 // a nil X is 0, 1, 2…
	Color           Color     // Auto is Blue
}

// A Mark is a dashed vertical line at X, with a label.
type Mark struct {
	X     float64
	Label string
}

const bandOpacity = 0.18

// Steps returns count consecutive values from first, for use as X.
func Steps(first, count int) []float64 {
	steps := make([]float64, count)
	for i := range steps {
		steps[i] = float64(first + i)
	}
	return steps
}

func getXValues(x []float64, count int) []float64 {
	if x == nil {
		return Steps(0, count)
	}
	return x
}

func (ch Chart) computeSize() (width, height float64) {
	return cmp.Or(ch.Width, 720), cmp.Or(ch.Height, 400)
}

func (ch Chart) draw(c canvas, area box) {
	area = drawLegend(c, drawTitle(c, area, ch.Title, 13), ch.listLegendEntries())
	f := ch.newFrame(c, area)
	for _, band := range ch.Bands {
		f.drawBand(band)
	}
	for _, mark := range ch.Marks {
		f.drawMark(mark)
	}
	for i, series := range ch.Series {
		f.drawSeries(series, series.Color.resolveColor(i))
	}
}

func (ch Chart) listLegendEntries() (entries []legendEntry) {
	for i, series := range ch.Series {
		entries = append(entries, legendEntry{series.Name, series.Color.resolveColor(i)})
	}
	for i, band := range ch.Bands {
		entries = append(entries, legendEntry{band.Name, applyOpacity(band.Color.resolveColor(0), min(1, bandOpacity*float64(i+1)))})
	}
	return entries
}

// A frame is the area between a chart's axes.
type frame struct {
	canvas
	box
	x, y scale
}

// newFrame fits the axes to the data and to area, and draws them.
func (ch Chart) newFrame(c canvas, area box) frame {
	var xs, ys [][]float64
	for _, series := range ch.Series {
		xs, ys = append(xs, getXValues(series.X, len(series.Y))), append(ys, series.Y)
	}
	for _, band := range ch.Bands {
		xs, ys = append(xs, getXValues(band.X, len(band.Lower))), append(ys, band.Lower, band.Upper)
	}
	for _, mark := range ch.Marks {
		xs = append(xs, []float64{mark.X})
	}
	f := frame{c, box{area.left + margin, area.top + margin, area.right - 1.5*margin, area.bottom - margin - lineHeight},
		newScale(ch.X, xs, 0.015), newScale(ch.Y, ys, 0.05)}
	if ch.X.Title != "" {
		f.bottom -= lineHeight
	}
	if ch.Y.Title != "" {
		c.drawText(point{f.left + 4, f.getCenter().y}, ch.Y.Title, newLabelStyle(middle).withRotation(-90).withMaxWidth(f.getHeight()))
		f.left += lineHeight
	}
	f.drawYAxis()
	f.drawXAxis(area)
	return f
}

// drawYAxis also moves the frame's left side past the labels.
func (f *frame) drawYAxis() {
	f.y.setPixelRange(f.bottom, f.top)
	ticks, maxWidth := f.y.buildTicks(22), 22.0
	for _, t := range ticks {
		maxWidth = max(maxWidth, newLabelStyle(end).width(t.label))
	}
	f.left += maxWidth + 6
	for _, t := range ticks {
		y, fillColor := f.y.mapToPixel(t.value), gridColor
		if t.value == 0 && f.y.Zero {
			fillColor = axisColor
		}
		f.drawLine([]point{{f.left, y}, {f.right, y}}, strokeStyle{color: fillColor, width: 1})
		f.drawText(point{f.left - 6, y}, t.label, newLabelStyle(end))
	}
}

func (f *frame) drawXAxis(area box) {
	f.x.setPixelRange(f.left, f.right)
	axis, style := strokeStyle{color: axisColor, width: 1}, newLabelStyle(middle).withMaxWidth(maxNameWidth)
	f.drawLine([]point{{f.left, f.bottom}, {f.right, f.bottom}}, axis)
	for _, t := range f.x.buildTicks(50) {
		x, half := f.x.mapToPixel(t.value), style.measureMaxWidth([]string{t.label})/2
		if area.left <= x-half && x+half <= area.right {
			f.drawLine([]point{{x, f.bottom}, {x, f.bottom + 4}}, axis)
			f.drawText(point{x, f.bottom + 13}, t.label, style)
		}
	}
	f.drawText(point{f.getCenter().x, f.bottom + 13 + lineHeight}, f.x.Title, newLabelStyle(middle).withMaxWidth(f.width()))
}

// splitSegments returns the pixels of the points (x, y), split where one cannot be drawn.
func (f frame) splitSegments(x, y []float64) (segments [][]point) {
	var segment []point
	x = getXValues(x, len(y))
	for i := range min(len(x), len(y)) {
		if p := (point{f.x.mapToPixel(x[i]), f.y.mapToPixel(y[i])}); isFinite(p.x + p.y) {
			segment = append(segment, p)
		} else if segment != nil {
			segments, segment = append(segments, segment), nil
		}
	}
	if segment != nil {
		segments = append(segments, segment)
	}
	return segments
}

func (f frame) drawSeries(series Series, fillColor color.NRGBA) {
	for _, segment := range f.splitSegments(series.X, series.Y) {
		if series.Style != Points && len(segment) > 1 {
			f.drawLine(segment, strokeStyle{fillColor, 1.6, series.Style == Dashed})
		}
		if series.Style == Points || series.Style == LinePoints || len(segment) == 1 {
			for _, p := range segment {
				f.drawDot(p, 2.4, fillColor)
			}
		}
	}
}

func (f frame) drawBand(band Band) {
	count := min(len(band.Lower), len(band.Upper))
	lower, upper := make([]float64, count), make([]float64, count)
	for i := range count {
		gap := 0 * (f.y.mapToPixel(band.Lower[i]) + f.y.mapToPixel(band.Upper[i])) // NaN unless both can be drawn
		lower[i], upper[i] = band.Lower[i]+gap, band.Upper[i]+gap
	}
	fillColor, uppers := applyOpacity(band.Color.resolveColor(0), bandOpacity), f.splitSegments(band.X, upper)
	for i, segment := range f.splitSegments(band.X, lower) {
		slices.Reverse(segment)
		if outline := slices.Concat(uppers[i], segment); len(segment) > 1 {
			f.fillPolygon(outline, fillColor)
		} else {
			f.drawLine(outline, strokeStyle{color: fillColor, width: 6})
		}
	}
}

func (f frame) drawMark(mark Mark) {
	x := f.x.mapToPixel(mark.X)
	if !isFinite(x) {
		return
	}
	f.drawLine([]point{{x, f.top}, {x, f.bottom}}, strokeStyle{axisColor, 1, true})
	if x < f.getCenter().x {
		f.drawText(point{x + 5, f.top + 6}, mark.Label, newLabelStyle(start))
	} else {
		f.drawText(point{x - 5, f.top + 6}, mark.Label, newLabelStyle(end))
	}
}
