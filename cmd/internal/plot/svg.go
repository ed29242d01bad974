package plot

import (
	"encoding/base64"
	"fmt"
	"html"
	"image"
	"image/color"
	"image/png"
	"math"
	"strconv"
	"strings"
)

// Markup returns figure as an svg element, which serves as a file or inside an HTML page.
// Every text in it is escaped, and it refers to nothing outside itself.
func Markup(figure Figure) string {
	width, height := figure.computeSize()
	var s svgCanvas
	fmt.Fprintf(&s, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0[1]f" height="%.0[2]f" viewBox="0 0 %.0[1]f %.0[2]f"`+
		` font-family="Helvetica,Arial,sans-serif" font-size="11" fill="%[3]s" stroke-linejoin="round">`+
		`<rect width="100%%" height="100%%" fill="#fff"/>`, width, height, formatHexColor(labelColor))
	figure.draw(&s, box{0, 0, width, height})
	s.WriteString("</svg>\n")
	return s.String()
}

// An svgCanvas writes as little as it can, since a report holds hundreds of charts.
type svgCanvas struct{ strings.Builder }

func (s *svgCanvas) drawLine(path []point, p strokeStyle) {
	s.openPath(path)
	fmt.Fprintf(s, `" fill="none"%s`, formatColorAttribute("stroke", p.color))
	if p.width != 1 {
		fmt.Fprintf(s, ` stroke-width="%s"`, formatCoordinate(p.width))
	}
	if p.dashed {
		fmt.Fprintf(s, ` stroke-dasharray="%d %d"`, dash, dashGap)
	}
	s.WriteString("/>")
}

func (s *svgCanvas) fillPolygon(outline []point, c color.NRGBA) {
	s.openPath(outline)
	fmt.Fprintf(s, `z"%s/>`, formatColorAttribute("fill", c))
}

func (s *svgCanvas) openPath(points []point) {
	s.WriteString(`<path d="`)
	separator := "M"
	for _, p := range points {
		s.WriteString(separator + formatCoordinate(p.x) + "," + formatCoordinate(p.y))
		separator = " "
	}
}

func (s *svgCanvas) drawDot(center point, radius float64, c color.NRGBA) {
	fmt.Fprintf(s, `<circle cx="%s" cy="%s" r="%s"%s/>`, formatCoordinate(center.x), formatCoordinate(center.y), formatCoordinate(radius), formatColorAttribute("fill", c))
}

func (s *svgCanvas) drawText(at point, text string, style textStyle) {
	if text == "" {
		return
	}
	x := formatCoordinate(at.x)
	fmt.Fprintf(s, `<text x="%s" y="%s"`, x, formatCoordinate(at.y+style.getBaselineOffset()))
	if style.degrees != 0 {
		fmt.Fprintf(s, ` transform="rotate(%s %s %s)"`, formatCoordinate(style.degrees), x, formatCoordinate(at.y))
	}
	if style.size != newLabelStyle(start).size {
		fmt.Fprintf(s, ` font-size="%s"`, formatCoordinate(style.size))
	}
	if style.color != labelColor {
		s.WriteString(formatColorAttribute("fill", style.color))
	}
	if style.bold {
		s.WriteString(` font-weight="bold"`)
	}
	switch style.anchor {
	case middle:
		s.WriteString(` text-anchor="middle"`)
	case end:
		s.WriteString(` text-anchor="end"`)
	}
	shown, isInteger := style.truncateText(text), sanitizeText(text)
	s.WriteString(">" + html.EscapeString(shown))
	if shown != isInteger {
		s.WriteString("<title>" + html.EscapeString(isInteger) + "</title>")
	}
	s.WriteString("</text>")
}

func (s *svgCanvas) drawCells(area box, pixels *image.Paletted) {
	fmt.Fprintf(s, `<image x="%s" y="%s" width="%s" height="%s" preserveAspectRatio="none" image-rendering="optimizeSpeed"`+
		` style="image-rendering:pixelated" href="data:image/png;base64,`, formatCoordinate(area.left), formatCoordinate(area.top), formatCoordinate(area.width()), formatCoordinate(area.getHeight()))
	encoder := base64.NewEncoder(base64.StdEncoding, s)
	_ = png.Encode(encoder, pixels) // the image is not empty, and memory takes every write
	encoder.Close()
	s.WriteString(`"/>`)
}

func formatColorAttribute(attribute string, c color.NRGBA) string {
	if c.A == 0xff {
		return " " + attribute + `="` + formatHexColor(c) + `"`
	}
	return fmt.Sprintf(` %[1]s="%s" %[1]s-opacity="%.2[3]f"`, attribute, formatHexColor(c), float64(c.A)/0xff)
}

func formatHexColor(c color.NRGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

func formatCoordinate(x float64) string { return strconv.FormatFloat(math.Round(x*10)/10, 'f', -1, 64) }
