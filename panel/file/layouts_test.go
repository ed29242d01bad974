package file

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/panel"
)

// TestPublishersLayouts reads invented numbers in layouts that statistical offices, banks, pandas
// and Excel produce. An empty field of expected.tsv is not checked.
func TestPublishersLayouts(t *testing.T) {
	const directory = "testdata/layouts"
	content, err := os.ReadFile(filepath.Join(directory, "expected.tsv"))
	must(t, err)
	reader := csv.NewReader(strings.NewReader(string(content)))
	reader.Comma = '\t'
	records, err := reader.ReadAll()
	must(t, err)
	for _, record := range records[1:] {
		t.Run(record[0], func(t *testing.T) {
			expected := map[string]string{}
			for k, field := range records[0] {
				expected[field] = record[k]
			}
			p, report, err := Read(t.Context(), []string{filepath.Join(directory, record[0])}, Options{})
			if expected["error"] != "" {
				if err == nil || !strings.Contains(err.Error(), expected["error"]) {
					t.Errorf("got the error %v, expected %s", err, expected["error"])
				}
				return
			}
			must(t, err)
			checkLayout(t, p, report, expected)
		})
	}
}

func checkLayout(t *testing.T, p *panel.Panel, report Report, expected map[string]string) {
	t.Helper()
	rowCount, seriesCount := p.Dims()
	firstValues := slices.DeleteFunc(mat.Col(nil, 0, p.Values), math.IsNaN)
	clock := p.Clock()
	for field, actual := range map[string]string{
		"rows": strconv.Itoa(rowCount), "series": strconv.Itoa(seriesCount), "first_date": p.Label(0), "first_value": fmt.Sprint(firstValues[0]),
		"next_dates": strings.Join([]string{clock.Label(1), clock.Label(2), clock.Label(3)}, " "),
	} {
		if expected[field] != "" && actual != expected[field] {
			t.Errorf("%s is %s, expected %s", field, actual, expected[field])
		}
	}
	if description := fmt.Sprint(p.Names, report.Rules, MissingCodes(p), p.Values.RawMatrix().Data); !strings.Contains(description, expected["contains"]) {
		t.Errorf("%.200s lacks %q", description, expected["contains"])
	}
}
