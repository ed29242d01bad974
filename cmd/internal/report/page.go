package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"github.com/varfit/varfit/cmd/internal/plot"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// page is what page.html shows. All its text is escaped there, but for charts, which escape their own.
type page struct {
	Title, Subtitle string
	Sections        []section
	Series          []seriesSummary
}

type section struct {
	ID, Title string
	Finding   string
	Missing   bool // Finding says why there is none
	Blocks    []block
}

// block is one element of a section. Exactly one field is set.
type block struct {
	Text    string
	Notes   []string
	Figures []figure // side by side where they fit
	Table   *table
	Cards   bool // stands for the card of every series
}

type figure struct {
	Chart   template.HTML
	Caption string
}

type table struct {
	Caption         string
	Head            []string // nil for a table of items and values
	TextColumnCount int      // the number of leading columns that hold text
	Rows            [][]string
	BySeries        bool // a row opens with a series' name, so that the search box filters it
	ByEdge          bool // a row opens with two series' names; the table can be sorted, and has a search box of its own
}

func (s *section) addParagraph(format string, args ...any) {
	s.Blocks = append(s.Blocks, block{Text: formatText(format, args...)})
}

func (s *section) addFigures(figures ...figure) { s.Blocks = append(s.Blocks, block{Figures: figures}) }
func (s *section) addTable(t table)             { s.Blocks = append(s.Blocks, block{Table: &t}) }

// addNotes adds notes, each as a sentence.
func (s *section) addNotes(notes []string) {
	var b block
	for _, note := range notes {
		b.Notes = append(b.Notes, formatSentence(note))
	}
	s.Blocks = append(s.Blocks, b)
}

func renderFigure(f plot.Figure, caption string) figure {
	return figure{template.HTML(plot.Markup(f)), caption}
}

// Sizes of a chart that takes a half and a third of the page's width.
const (
	halfWidth, halfHeight   = 510, 280
	thirdWidth, thirdHeight = 330, 200
)

func (page) Style() template.CSS { return template.CSS(pageCSS) }

// Script has its line ends as a browser will have them when it checks the hash.
func (page) Script() template.JS { return template.JS(strings.ReplaceAll(pageJS, "\r", "")) }

// Policy is the content security policy, which blocks every request, and every script but the page's own.
func (p page) Policy() string {
	hash := sha256.Sum256([]byte(p.Script()))
	return "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
}

func (p page) write(w io.Writer) error {
	t, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := t.Execute(&text, p); err != nil {
		return err
	}
	_, err = io.WriteString(w, strings.ToValidUTF8(text.String(), "\uFFFD"))
	return err
}
