package file

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/varfit/varfit/panel"
)

func TestSeveralFiles(t *testing.T) {
	const undated, monthly = "a,b\n1,2\n5,4\n", "date,a\n2020-01-31,1\n2020-02-29,2\n2020-03-31,3\n2020-04-30,4\n"
	const quarterly = "date,gdp\n2019Q4,7\n2020Q1,8\n2020Q2,9\n"
	const joined = "2019-10-31 NaN 7; 2020-01-31 1 8; 2020-02-29 2 NaN; 2020-03-31 3 NaN; 2020-04-30 4 9"
	for name, test := range map[string]struct {
		contents []string
		options  Options
		expected string
	}{
		"runs":                {[]string{undated, "b;a\n6;7\n"}, Options{}, "a b; 1 1 2; 2 5 4 //; 3 7 6"},
		"undated, distinct":   {[]string{undated, "c\n1\n"}, Options{}, "no series in common"},
		"dated with undated":  {[]string{undated, monthly}, Options{}, "has dates"},
		"two frequencies":     {[]string{monthly, quarterly}, Options{}, "a gdp; " + joined},
		"columns from each":   {[]string{quarterly, monthly}, Options{Columns: []string{"a", "gdp"}}, "a gdp; " + joined},
		"one name, two steps": {[]string{monthly + "2020-05-31,5\n2020-06-30,6\n", "year,a\n2001,1\n2002,2\n2003,3\n2004,1\n2005,2\n2006,3\n"}, Options{}, "is yearly, but they have series names in common"},
	} {
		var paths []string
		for k, content := range test.contents {
			paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint(k, ".csv")))
			must(t, os.WriteFile(paths[k], []byte(content), 0o600))
		}
		p, _, err := Read(t.Context(), paths, test.options)
		if err != nil && !strings.Contains(err.Error(), test.expected) {
			t.Errorf("%s: got the error %v, expected %s", name, err, test.expected)
		} else if err == nil && formatPanel(p) != test.expected {
			t.Errorf("%s: got %s, expected %s", name, formatPanel(p), test.expected)
		}
	}
}

func TestLongTableRecordsSources(t *testing.T) {
	p, err := read("date,k,x,y\n2020-01,a,1,2\n2020-01,b,3,4\n2020-02,a,5,6\n2020-02,b,7,8\n", Options{Columns: []string{"b_x", "a_y"}})
	must(t, err)
	if expected := []panel.Source{{Identifier: "b", Column: "x"}, {Identifier: "a", Column: "y"}}; !slices.Equal(p.Sources, expected) {
		t.Errorf("got %v, expected %v", p.Sources, expected)
	}
}
