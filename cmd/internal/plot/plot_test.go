package plot

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/seeded"
)

// parseSVG checks that markup is well-formed XML, and returns its texts and the names of its elements.
func parseSVG(t rapid.TB, markup string) (texts, elements []string) {
	t.Helper()
	decoder := xml.NewDecoder(strings.NewReader(markup))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return texts, elements
		}
		if err != nil {
			t.Fatalf("%v in %s", err, markup)
		}
		switch token := token.(type) {
		case xml.CharData:
			texts = append(texts, string(token))
		case xml.StartElement:
			elements = append(elements, token.Name.Local)
			for _, a := range token.Attr {
				if a.Name.Local != "href" && (strings.Contains(a.Value, "NaN") || strings.Contains(a.Value, "Inf")) {
					t.Fatalf("%s has %s=%q", token.Name.Local, a.Name.Local, a.Value)
				}
			}
		}
	}
}

// buildAllFigures draws the same names and values as each kind of figure.
func buildAllFigures(names []string, values []float64, log bool) Grid {
	n := min(len(names), len(values))
	heat, graph := HeatMap{Rows: names[:n]}, Graph{Nodes: names}
	if n > 0 {
		heat.Values = mat.NewDense(n, 1, values[:n])
	}
	for i, v := range values {
		graph.Edges = append(graph.Edges, Edge{From: i, To: i / 2, Weight: v})
	}
	title, backwards := strings.Join(names, ""), slices.Clone(values)
	slices.Reverse(backwards)
	return Grid{Title: title, Panels: []Figure{heat, graph, Bars{Names: names, Values: values},
		Chart{X: Axis{Labels: names}, Y: Axis{Log: log, Title: title}, Series: []Series{{Name: title, Y: values}}, Bands: []Band{{Lower: values, Upper: backwards}}},
		Chart{X: Axis{Log: log}, Y: Axis{Zero: true}, Series: []Series{{X: backwards, Y: values, Style: Points}}, Marks: []Mark{{X: 1, Label: title}}}}}
}

func TestAnyInputGivesValidSVG(t *testing.T) {
	odd := rapid.SampledFrom([]float64{0, 1, math.NaN(), math.Inf(1), math.MaxFloat64, -math.MaxFloat64, 5e-324})
	hostile := rapid.SampledFrom([]string{"", "\xff\x00", "</text><script>alert(1)</script>", `"]]>&amp;`})
	seeded.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.OneOf(rapid.String(), hostile), 0, 6).Draw(t, "names")
		values := rapid.SliceOfN(rapid.OneOf(rapid.Float64(), odd), 0, 6).Draw(t, "values")
		_, elements := parseSVG(t, Markup(buildAllFigures(names, values, rapid.Bool().Draw(t, "log"))))
		for _, element := range elements {
			if !slices.Contains([]string{"svg", "rect", "path", "circle", "text", "title", "image"}, element) {
				t.Fatalf("a name became the element %s", element)
			}
		}
	})
}

func TestLongNameIsTruncatedWithTooltip(t *testing.T) {
	name := "Industrial production, " + strings.Repeat("seasonally adjusted, ", 5) + "Japan"
	texts, _ := parseSVG(t, Markup(Bars{Names: []string{name}, Values: []float64{1}}))
	if !strings.HasPrefix(texts[0], "Industrial") || !strings.HasSuffix(texts[0], "Japan") || len(texts[0]) > 50 || texts[1] != name {
		t.Errorf("actual %q", texts)
	}
}

func joinLabels(ticks []tick) string {
	var labels []string
	for _, t := range ticks {
		labels = append(labels, t.label)
	}
	return strings.Join(labels, " ")
}

func TestTicks(t *testing.T) {
	var quarters []string
	for _, year := range []string{"2001", "2002", "2003", "2004"} {
		quarters = append(quarters, year+" Q1", year+" Q2", year+" Q3", year+" Q4")
	}
	for expected, c := range map[string]struct {
		axis      Axis
		low, high float64
	}{
		"−0.1 0 0.1 0.2 0.3": {Axis{}, -0.1, 0.3},
		"12k 14k 16k 18k":    {Axis{}, 11000, 19000},
		"0 1 2":              {Axis{Whole: true}, 0, 2},
		"0.001 0.01 0.1 1":   {Axis{Log: true}, 0.001, 1},
		"2002 2003 2004":     {Axis{Labels: quarters}, 0, 15},
		"a b":                {Axis{Labels: []string{"a", "b"}}, 0, 1},
	} {
		s := newScale(c.axis, [][]float64{{c.low, c.high}}, 0.01)
		if s.setPixelRange(0, 250); joinLabels(s.buildTicks(50)) != expected {
			t.Errorf("actual %q, expected %q", joinLabels(s.buildTicks(50)), expected)
		}
	}
}

func TestTickLabelsDiffer(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		size := math.Pow(10, rapid.Float64Range(-20, 20).Draw(t, "size"))
		low := size * rapid.Float64Range(-1, 1).Draw(t, "low")
		s := newScale(Axis{}, [][]float64{{low, low + size*math.Pow(10, rapid.Float64Range(-8, 1).Draw(t, "range"))}}, 0.05)
		s.setPixelRange(0, 300)
		labels := strings.Fields(joinLabels(s.buildTicks(30)))
		if len(labels) < 2 || len(slices.Compact(slices.Clone(labels))) != len(labels) {
			t.Fatalf("%g to %g has the ticks %q", s.low, s.high, labels)
		}
	})
}

func renderPNG(t *testing.T, figure Figure) image.Image {
	t.Helper()
	var file bytes.Buffer
	if _, err := Write(&file, figure, PNG); err != nil {
		t.Fatal(err)
	}
	decoded, err := png.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

// findColorExtent returns the smallest rectangle that holds every pixel of a color.
func findColorExtent(rendered image.Image, fillColor color.Color) (extent image.Rectangle) {
	for y := range rendered.Bounds().Dy() {
		for x := range rendered.Bounds().Dx() {
			if color.NRGBAModel.Convert(rendered.At(x, y)) == fillColor {
				extent = extent.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return extent
}

func TestBarLengthsAreProportionalInPNG(t *testing.T) {
	drawn := renderPNG(t, Bars{Names: []string{"up", "down"}, Values: []float64{3, -1}})
	up, down := findColorExtent(drawn, getSignColor(1)), findColorExtent(drawn, getSignColor(-1))
	if math.Abs(float64(up.Dx()-3*down.Dx())) > 6 || math.Abs(float64(up.Min.X-down.Max.X)) > 2 || down.Dx() < 50 {
		t.Errorf("the bars of 3 and −1 cover %v and %v", up, down)
	}
}

func TestDownsampledHeatMapKeepsIsolatedValue(t *testing.T) {
	values := mat.NewDense(1500, 1500, nil)
	values.Set(1201, 302, -1)
	h := HeatMap{Values: values}
	if size := len(Markup(h)); size > 10_000 {
		t.Errorf("the SVG has %d bytes", size)
	}
	cells := h.renderPixels(h.computeCellArea(), h.buildColorScale())
	side := cells.Bounds().Dx()
	if actual, expected := findColorExtent(cells, buildHeatPalette()[0]).Min, image.Pt(302*side/1500, 1201*side/1500); actual != expected {
		t.Errorf("the value is at %v, expected %v", actual, expected)
	}
}

func TestLargeGraphReportsOmittedEdges(t *testing.T) {
	g := Graph{Nodes: strings.Split("abcdefghij", ""), MaxEdges: 4}
	for i := range 9 {
		g.Edges = append(g.Edges, Edge{From: i, To: i, Weight: 1}, Edge{From: i, To: i + 1, Weight: 1})
	}
	if texts, _ := parseSVG(t, Markup(g)); !slices.Contains(texts, "The leading 4 of 9 edges.") {
		t.Errorf("actual %q", texts)
	}
}

func TestEveryFigureRendersAsPNG(t *testing.T) {
	for _, values := range [][]float64{nil, {1, math.NaN(), -2, 1e300}} {
		if drawn := renderPNG(t, buildAllFigures([]string{"a", "β", "في", "\u2068ת\u2069"}, values, false)); findColorExtent(drawn, textColor).Empty() {
			t.Errorf("with %v there is no text", values)
		}
	}
}

func TestFormatOf(t *testing.T) {
	for path, expected := range map[string]Format{"a.png": PNG, "x.y/A.SVG": SVG, "a.pdf": "", "png": ""} {
		if actual, err := FormatOf(path); actual != expected || (err == nil) != (expected != "") {
			t.Errorf("%s: actual %q, %v", path, actual, err)
		}
	}
}
