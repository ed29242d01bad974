package plot

import (
	"image"
	"image/color"
	"math"
)

// A canvas is what figures draw on. Coordinates are CSS pixels from the top left.
type canvas interface {
	drawLine(path []point, p strokeStyle)
	fillPolygon(outline []point, c color.NRGBA)
	drawDot(center point, radius float64, c color.NRGBA)
	drawText(at point, s string, style textStyle) // at is the middle of the text's height
	drawCells(area box, pixels *image.Paletted)   // stretched without smoothing
}

type point struct{ x, y float64 }

func (p point) add(q point) point          { return point{p.x + q.x, p.y + q.y} }
func (p point) subtract(q point) point     { return point{p.x - q.x, p.y - q.y} }
func (p point) scale(factor float64) point { return point{p.x * factor, p.y * factor} }
func (p point) getLength() float64         { return math.Hypot(p.x, p.y) }

type box struct{ left, top, right, bottom float64 }

func (b box) width() float64     { return b.right - b.left }
func (b box) getHeight() float64 { return b.bottom - b.top }
func (b box) getCenter() point   { return point{(b.left + b.right) / 2, (b.top + b.bottom) / 2} }
func (b box) listCorners() []point {
	return []point{{b.left, b.top}, {b.right, b.top}, {b.right, b.bottom}, {b.left, b.bottom}}
}

type strokeStyle struct {
	color  color.NRGBA
	width  float64
	dashed bool
}

// Lengths of a dash and of the gap after it.
const dash, dashGap = 5, 4

// An anchor is the share of a text's width that lies before its position.
type anchor float64

const start, middle, end anchor = 0, 0.5, 1

type textStyle struct {
	size     float64
	color    color.NRGBA
	anchor   anchor
	bold     bool
	degrees  float64 // clockwise
	maxWidth float64 // a wider text is shortened; 0 is no limit
}

// newLabelStyle returns the style of ticks, names and legends.
func newLabelStyle(a anchor) textStyle { return textStyle{size: 11, color: labelColor, anchor: a} }

func (l textStyle) withMaxWidth(labelSize float64) textStyle { l.maxWidth = labelSize; return l }
func (l textStyle) withRotation(degrees float64) textStyle   { l.degrees = degrees; return l }

// getBaselineOffset is how far a text's baseline lies below the middle of its height.
func (l textStyle) getBaselineOffset() float64 { return 0.35 * l.size }

// A Color is one of a palette that stays distinct to color-blind readers.
type Color int

// The colors. Auto gives each series of a chart the next one.
const (
	Auto Color = iota
	Blue
	Orange
	Green
	Purple
	Gold
	Sky
	Grey
	Black
)

var (
	textColor  = color.NRGBA{0x1f, 0x29, 0x33, 0xff}
	labelColor = color.NRGBA{0x52, 0x60, 0x6d, 0xff}
	gridColor  = color.NRGBA{0xe4, 0xe7, 0xeb, 0xff}
	axisColor  = color.NRGBA{0x9a, 0xa5, 0xb1, 0xff}
	white      = color.NRGBA{0xff, 0xff, 0xff, 0xff}

	palette = [...]color.NRGBA{{0x1b, 0x6c, 0xb0, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff},
		{0xb0, 0x5c, 0xa0, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x88, 0x93, 0x9e, 0xff}, {0x1f, 0x29, 0x33, 0xff}}
)

// resolveColor returns the color, or for Auto the palette's at index.
func (c Color) resolveColor(index int) color.NRGBA {
	if c > Auto {
		index = int(c) - 1
	}
	return palette[index%len(palette)]
}

// getSignColor is blue for a positive value and orange for a negative one, in every figure.
func getSignColor(value float64) color.NRGBA {
	if value < 0 {
		return Orange.resolveColor(0)
	}
	return Blue.resolveColor(0)
}

func applyOpacity(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(255 * opacity)
	return c
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

const (
	margin     = 10.0
	lineHeight = 18.0
)

func getTitleHeight(title string) float64 {
	if title == "" {
		return 0
	}
	return 26
}

// drawTitle draws a title at the top of area, and returns the remaining area.
func drawTitle(c canvas, area box, title string, size float64) box {
	c.drawText(point{area.left + margin, area.top + 16}, title, textStyle{size: size, color: textColor, bold: true, maxWidth: area.width() - 2*margin})
	area.top += getTitleHeight(title)
	return area
}

// legendEntry is a name and its color swatch.
type legendEntry struct {
	name  string
	color color.NRGBA
}

// drawLegend draws the named entries in rows at the top of area, and returns the remaining area.
func drawLegend(c canvas, area box, entries []legendEntry) box {
	const swatch, gap = 14, 14
	style := newLabelStyle(start).withMaxWidth(min(260, area.width()-2*margin-swatch))
	x := math.Inf(1)
	for _, k := range entries {
		if k.name == "" {
			continue
		}
		width := swatch + style.width(style.truncateText(k.name))
		if x+width > area.right-margin {
			if area.getHeight() < 6*lineHeight {
				break
			}
			x, area.top = area.left+margin, area.top+lineHeight
		}
		y := area.top - lineHeight/2 + 2
		c.fillPolygon(box{x, y - 4, x + 10, y + 4}.listCorners(), k.color)
		c.drawText(point{x + swatch, y}, k.name, style)
		x += width + gap
	}
	return area
}
