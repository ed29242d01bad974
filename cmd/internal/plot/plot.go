// Package plot draws every chart in varfit, as SVG or PNG, from plain numbers and names.
//
// A [Figure] is a [Chart] of lines, points and bands, [Bars], a [HeatMap], a [Graph], or a [Grid]
// of any of these. Each lays itself out once, on a canvas that is either SVG text or pixels.
// Values that are not finite are left out, and empty data is no error.
package plot

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
)

// A Figure is something that can be drawn.
type Figure interface {
	computeSize() (width, height float64) // in CSS pixels
	draw(c canvas, area box)
}

// A Format is a kind of image file.
type Format string

// The formats.
const (
	SVG Format = "svg"
	PNG Format = "png"
)

// FormatOf returns the format that path's extension names.
func FormatOf(path string) (Format, error) {
	format := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")))
	if format != SVG && format != PNG {
		return "", fmt.Errorf("%s: a plot is written as .png or .svg", path)
	}
	return format, nil
}

// Write draws figure to w. It returns the texts that a PNG renders incompletely, because no installed
// font has one of their characters, which is then a box, or because their script needs ligatures.
// An SVG keeps text as text, for its viewer to render.
func Write(w io.Writer, figure Figure, format Format) (incompleteTexts []string, err error) {
	if format == PNG {
		return writePNG(w, figure)
	}
	_, err = io.WriteString(w, Markup(figure))
	return nil, err
}

// A Grid is panels in rows, each in a cell as large as the largest.
type Grid struct {
	Title   string
	Panels  []Figure
	Columns int // 0 makes the grid about square
}

// Size of a Chart in a Grid, unless it has its own.
const panelWidth, panelHeight = 340, 220

func (g Grid) computeShape() (rows, columns int) {
	count := max(len(g.Panels), 1)
	if columns = min(g.Columns, count); columns <= 0 {
		columns = int(math.Ceil(math.Sqrt(float64(count))))
	}
	return (count + columns - 1) / columns, columns
}

func (g Grid) computeSize() (width, height float64) {
	for _, panel := range g.Panels {
		w, h := panel.computeSize()
		if chart, ok := panel.(Chart); ok && chart.Width == 0 && len(g.Panels) > 1 {
			w, h = panelWidth, panelHeight
		}
		width, height = max(width, w), max(height, h)
	}
	rows, columns := g.computeShape()
	return max(width*float64(columns), panelWidth), height*float64(rows) + getTitleHeight(g.Title)
}

func (g Grid) draw(c canvas, area box) {
	area = drawTitle(c, area, g.Title, 15)
	rows, columns := g.computeShape()
	width, height := area.width()/float64(columns), area.getHeight()/float64(rows)
	for i, panel := range g.Panels {
		left, top := area.left+width*float64(i%columns), area.top+height*float64(i/columns)
		panel.draw(c, box{left, top, left + width, top + height})
	}
}
