package plot

import (
	"cmp"
	"image"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/stats"
)

// A HeatMap shows a matrix as colored cells: white for zero, blue for positive values and, if there
// are any, orange for negative ones. A small one has its values written in it. When a matrix has
// more cells than the map has pixels, each pixel shows the largest value that it covers, so that an
// isolated nonzero stays visible; and as many names are shown as fit.
type HeatMap struct {
	Title                 string
	Values                mat.Matrix
	Rows, Columns         []string // names; nil shows none
	RowTitle, ColumnTitle string
	Side                  float64 // the maximum width and height of the cells, in CSS pixels; 0 is 640
}

const (
	maxNameWidth  = 170.0
	minCell       = 2.5
	maxCell       = 44.0
	colorBarWidth = 70.0 // of the color key and its labels
	shadeCount    = 63   // of each sign
)

func (h HeatMap) getDimensions() (rows, columns int) {
	if h.Values == nil {
		return 0, 0
	}
	return h.Values.Dims()
}

// computeCellArea returns the cells' bounds, from the figure's top left below its title.
func (h HeatMap) computeCellArea() box {
	rows, columns := h.getDimensions()
	side, names := cmp.Or(h.Side, 640), newLabelStyle(end).withMaxWidth(maxNameWidth)
	left, top := margin+names.measureMaxWidth(h.Rows)+6, margin+names.measureMaxWidth(h.Columns)+6
	if h.fitsHorizontalLabels(min(side, maxCell*float64(columns))) {
		top = margin + lineHeight
	}
	if h.RowTitle != "" {
		left += lineHeight
	}
	if h.ColumnTitle != "" {
		top += lineHeight
	}
	return box{left, top, left + min(side, maxCell*float64(columns)), top + min(side, maxCell*float64(rows))}
}

// fitsHorizontalLabels reports whether the columns' names fit side by side in width, and so need not be rotated.
func (h HeatMap) fitsHorizontalLabels(width float64) bool {
	return (newLabelStyle(start).measureMaxWidth(h.Columns)+4)*float64(len(h.Columns)) <= width
}

func (h HeatMap) computeSize() (width, height float64) {
	cells := h.computeCellArea()
	return max(cells.right+colorBarWidth+margin, panelWidth), getTitleHeight(h.Title) + cells.top + max(cells.getHeight(), 2*maxCell) + margin
}

func (h HeatMap) draw(c canvas, area box) {
	area = drawTitle(c, area, h.Title, 13)
	if rows, columns := h.getDimensions(); rows*columns == 0 {
		return
	}
	cells := h.computeCellArea()
	cells = box{area.left + cells.left, area.top + cells.top, area.left + cells.right, area.top + cells.bottom}
	colors := h.buildColorScale()
	c.drawCells(cells, h.renderPixels(cells, colors))
	c.drawLine(append(cells.listCorners(), point{cells.left, cells.top}), strokeStyle{color: axisColor, width: 1})
	c.drawText(point{area.left + margin + 4, cells.getCenter().y}, h.RowTitle, newLabelStyle(middle).withRotation(-90))
	c.drawText(point{cells.getCenter().x, area.top + margin + 4}, h.ColumnTitle, newLabelStyle(middle))
	drawNames(h.Rows, cells.getHeight(), func(offset float64, name string) {
		c.drawText(point{cells.left - 6, cells.top + offset}, name, newLabelStyle(end).withMaxWidth(maxNameWidth))
	})
	style, above := newLabelStyle(start).withRotation(-90).withMaxWidth(maxNameWidth), 6.0
	if h.fitsHorizontalLabels(cells.width()) {
		style, above = newLabelStyle(middle), 10
	}
	drawNames(h.Columns, cells.width(), func(offset float64, name string) {
		c.drawText(point{cells.left + offset, cells.top - above}, name, style)
	})
	h.drawValues(c, cells, colors)
	colors.drawColorBar(c, box{cells.right + 12, cells.top, cells.right + 22, cells.top + min(160, max(cells.getHeight(), 2*maxCell))})
}

// drawNames calls draw for as many evenly spaced names as fit in length.
func drawNames(names []string, length float64, draw func(offset float64, name string)) {
	cell := length / float64(len(names))
	for i := 0; i < len(names); i += max(1, int(math.Ceil(12/cell))) {
		draw((float64(i)+0.5)*cell, names[i])
	}
}

func (h HeatMap) renderPixels(cells box, colors colorScale) *image.Paletted {
	rows, columns := h.getDimensions()
	width, height := min(columns, int(cells.width()/minCell)+1), min(rows, int(cells.getHeight()/minCell)+1)
	largest := make([]float64, width*height)
	for i := range rows {
		for j := range columns {
			if pixel, v := &largest[i*height/rows*width+j*width/columns], h.Values.At(i, j); isFinite(v) && math.Abs(v) > math.Abs(*pixel) {
				*pixel = v
			}
		}
	}
	pixels := image.NewPaletted(image.Rect(0, 0, width, height), buildHeatPalette())
	for i, v := range largest {
		pixels.Pix[i] = colors.getPaletteIndex(v)
	}
	return pixels
}

func (h HeatMap) drawValues(c canvas, cells box, colors colorScale) {
	rows, columns := h.getDimensions()
	width, height := cells.width()/float64(columns), cells.getHeight()/float64(rows)
	if width < 36 || height < 16 {
		return
	}
	for i := range rows {
		for j := range columns {
			v, style := h.Values.At(i, j), textStyle{size: 10, color: textColor, anchor: middle}
			if math.Abs(v) > 0.6*colors.limit {
				style.color = white
			}
			if v != 0 && isFinite(v) {
				c.drawText(point{cells.left + (float64(j)+0.5)*width, cells.top + (float64(i)+0.5)*height}, formatShortNumber(v, colors.limit), style)
			}
		}
	}
}

// formatShortNumber writes value in few characters, with the decimals that suit values up to size.
func formatShortNumber(value, size float64) string {
	text := strconv.FormatFloat(value, 'g', 2, 64)
	if size = max(size, math.Abs(value)); 0.1 <= size && size < 1e5 {
		text = strconv.FormatFloat(value, 'f', max(0, min(2-int(math.Floor(math.Log10(size*2))), 2)), 64)
	}
	return strings.Replace(text, "-", "−", 1)
}

// A colorScale maps values to heatPalette.
type colorScale struct {
	limit    float64
	negative bool // some value is below zero
	clipped  bool // some value is beyond the limit
}

func (h HeatMap) buildColorScale() colorScale {
	var sizes []float64
	var s colorScale
	rows, columns := h.getDimensions()
	for i := range rows {
		for j := range columns {
			if v := h.Values.At(i, j); v != 0 && isFinite(v) {
				sizes, s.negative = append(sizes, math.Abs(v)), s.negative || v < 0
			}
		}
	}
	if len(sizes) == 0 {
		return colorScale{limit: 1}
	}
	s.limit = stats.OrderStatistic(sizes, len(sizes)-1-len(sizes)/100) // the largest 1% would wash out the rest
	s.clipped = slices.Max(sizes) > s.limit
	return s
}

// getPaletteIndex gives every value but zero some color.
func (s colorScale) getPaletteIndex(value float64) uint8 {
	return uint8(shadeCount + math.Copysign(math.Ceil(shadeCount*min(1, math.Abs(value)/s.limit)), value))
}

func (s colorScale) drawColorBar(c canvas, area box) {
	count, top, bottom := shadeCount+1, formatShortNumber(s.limit, s.limit), "0"
	if s.negative {
		count, bottom = 2*shadeCount+1, "−"+top
		c.drawText(point{area.right + 4, area.getCenter().y}, "0", newLabelStyle(start))
	}
	if s.clipped {
		if top = "≥ " + top; s.negative {
			bottom = "≤ " + bottom
		}
	}
	pixels := image.NewPaletted(image.Rect(0, 0, 1, count), buildHeatPalette())
	for i := range count {
		pixels.Pix[i] = uint8(2*shadeCount - i)
	}
	c.drawCells(area, pixels)
	c.drawText(point{area.right + 4, area.top + 4}, top, newLabelStyle(start))
	c.drawText(point{area.right + 4, area.bottom - 4}, bottom, newLabelStyle(start))
}

// buildHeatPalette runs from deep orange through white, at index shades, to deep blue.
func buildHeatPalette() color.Palette {
	colors := make(color.Palette, 2*shadeCount+1)
	for i := range colors {
		value := float64(i-shadeCount) / shadeCount
		depth := 0.08 + 0.92*math.Abs(value)
		mix := func(channel uint8) uint8 { return uint8(255 + depth*(0.85*float64(channel)-255)) }
		hue := getSignColor(value)
		colors[i] = color.NRGBA{mix(hue.R), mix(hue.G), mix(hue.B), 0xff}
	}
	colors[shadeCount] = white
	return colors
}
