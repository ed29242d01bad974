package plot

import (
	"cmp"
	"math"
)

// Bars are horizontal bars from zero, each with its name and value: blue if positive, else orange.
type Bars struct {
	Title  string
	Names  []string
	Values []float64
	Width  float64 // in CSS pixels; 0 is 480
}

const barPitch = 20.0

func (b Bars) computeSize() (width, height float64) {
	return cmp.Or(b.Width, 480), getTitleHeight(b.Title) + barPitch*float64(len(b.Values)) + 2*margin
}

func (b Bars) draw(c canvas, area box) {
	const valueWidth = 40
	area = drawTitle(c, area, b.Title, 13)
	names := newLabelStyle(end).withMaxWidth(area.width() / 2)
	left := area.left + margin + names.measureMaxWidth(b.Names)
	x := newScale(Axis{Zero: true}, [][]float64{b.Values}, 0)
	x.setPixelRange(left+6, area.right-margin-valueWidth)
	if x.low < 0 {
		x.from += valueWidth
	}
	for i, value := range b.Values[:min(len(b.Names), len(b.Values))] {
		y, tip := area.top+margin+(float64(i)+0.5)*barPitch, x.mapToPixel(value)
		c.drawText(point{left, y}, b.Names[i], names)
		if !isFinite(tip) {
			continue
		}
		c.fillPolygon(box{x.mapToPixel(0), y - 7, tip, y + 7}.listCorners(), getSignColor(value))
		style := newLabelStyle(start)
		if value < 0 {
			style = newLabelStyle(end)
		}
		c.drawText(point{tip + math.Copysign(4, value), y}, formatShortNumber(value, max(-x.low, x.high)), style)
	}
}
