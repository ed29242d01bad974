package plot

import (
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"slices"

	"git.sr.ht/~sbinet/gg"
	"golang.org/x/image/draw"
	"golang.org/x/image/font/sfnt"
)

// A PNG has two pixels to each CSS pixel, which suits print and dense screens, up to maxPixels.
const maxDensity, maxPixels = 2, 32e6

func writePNG(w io.Writer, figure Figure) (incompleteTexts []string, err error) {
	width, height := figure.computeSize()
	density := min(maxDensity, math.Sqrt(maxPixels/(width*height)))
	pixels := image.NewRGBA(image.Rect(0, 0, int(width*density), int(height*density)))
	c := &pixelCanvas{context: gg.NewContextForRGBA(pixels), pixels: pixels, density: density, fonts: newFontSet(listFontDirectories())}
	defer c.fonts.close()
	c.context.SetColor(white)
	c.context.Clear()
	c.context.Scale(density, density)
	figure.draw(c, box{0, 0, width, height})
	return c.incompleteTexts, (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, pixels)
}

type pixelCanvas struct {
	context         *gg.Context
	pixels          *image.RGBA
	density         float64
	fonts           *fontSet
	incompleteTexts []string
}

func (c *pixelCanvas) drawLine(path []point, p strokeStyle) {
	c.tracePath(path, p.color)
	c.context.SetLineWidth(p.width * c.density)
	c.context.SetDash()
	if p.dashed {
		c.context.SetDash(dash*c.density, dashGap*c.density)
	}
	c.context.Stroke()
}

func (c *pixelCanvas) fillPolygon(outline []point, fillColor color.NRGBA) {
	c.tracePath(outline, fillColor)
	c.context.Fill()
}

func (c *pixelCanvas) tracePath(points []point, fillColor color.NRGBA) {
	c.context.SetColor(fillColor)
	for _, p := range points {
		c.context.LineTo(p.x, p.y)
	}
}

func (c *pixelCanvas) drawDot(center point, radius float64, fillColor color.NRGBA) {
	c.context.SetColor(fillColor)
	c.context.DrawCircle(center.x, center.y, radius)
	c.context.Fill()
}

func (c *pixelCanvas) drawCells(area box, cells *image.Paletted) {
	pixel := func(x float64) int { return int(math.Round(x * c.density)) }
	target := image.Rect(pixel(area.left), pixel(area.top), pixel(area.right), pixel(area.bottom))
	draw.NearestNeighbor.Scale(c.pixels, target, cells, cells.Bounds(), draw.Src, nil)
}

func (c *pixelCanvas) drawText(at point, text string, style textStyle) {
	glyphs, isComplete := c.fonts.layOutText(style.truncateText(text), style.bold)
	if !isComplete && !slices.Contains(c.incompleteTexts, text) {
		c.incompleteTexts = append(c.incompleteTexts, text)
	}
	var width float64
	for _, g := range glyphs {
		width += g.advance * style.size
	}
	c.context.Push()
	defer c.context.Pop()
	c.context.Translate(at.x, at.y)
	c.context.Rotate(gg.Radians(style.degrees))
	c.context.Translate(-width*float64(style.anchor), style.getBaselineOffset())
	c.context.Scale(style.size, style.size)
	for _, g := range glyphs {
		c.traceGlyph(g.outline)
		c.context.Translate(g.advance, 0)
	}
	c.context.SetColor(style.color)
	c.context.Fill()
}

func (c *pixelCanvas) traceGlyph(outline sfnt.Segments) {
	for _, segment := range outline {
		var p [3]point
		for i, arg := range segment.Args {
			p[i] = point{convertToEms(arg.X), convertToEms(arg.Y)}
		}
		switch segment.Op {
		case sfnt.SegmentOpMoveTo:
			c.context.MoveTo(p[0].x, p[0].y)
		case sfnt.SegmentOpLineTo:
			c.context.LineTo(p[0].x, p[0].y)
		case sfnt.SegmentOpQuadTo:
			c.context.QuadraticTo(p[0].x, p[0].y, p[1].x, p[1].y)
		case sfnt.SegmentOpCubeTo:
			c.context.CubicTo(p[0].x, p[0].y, p[1].x, p[1].y, p[2].x, p[2].y)
		}
	}
}
