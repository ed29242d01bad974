package file

import (
	"strings"
	"testing"
)

// joinLines puts the lines of two comma-separated tables side by side, with an empty column between them.
func joinLines(left, right string) string {
	tables := [][]string{strings.Split(left, "\n"), strings.Split(right, "\n")}
	return repeatRow(max(len(tables[0]), len(tables[1])), func(k int) string {
		var parts []string
		for _, lines := range tables {
			if k < len(lines) {
				parts = append(parts, lines[k])
			} else {
				parts = append(parts, strings.Repeat(",", strings.Count(lines[0], ",")))
			}
		}
		return strings.Join(parts, ",,")
	})
}

func TestSideTables(t *testing.T) {
	const data = "date,a\n2020-01,1.5\n2020-02,2\n2020-03,4\n2020-04,3\n2020-05,7"
	const expected = "a; 2020-01 1.5; 2020-02 2; 2020-03 4; 2020-04 3; 2020-05 7"
	readings := map[string]reading{}
	for name, side := range map[string]string{
		"statistics":        ",a\nmean,3.5\nsd,2.1",
		"lower parameters":  ",\n,\nInputs,\nrate,0.05",
		"notes":             "Notes\nSource: a bureau\nRevised in 2019",
		"annual means":      "Year,Average\n2020,3.5",
		"one number":        "\n\n17.5",
		"events":            "day,event\n2020-02-03,strike\n2020-04-07,flood",
		"longer lookup":     "code,weight\nA,1\nB,2\nC,3\nD,4\nE,5\nF,6\nG,7",
		"other dates":       "quarter,b\n2019Q1,1\n2019Q2,2\n2019Q3,3\n2019Q4,4\n2020Q1,5",
		"key-value heading": "Updated,2020-06-15\nRate,0.05",
	} {
		readings[name] = reading{content: joinLines(data, side), expected: expected}
	}
	readings["unpadded rows"] = reading{content: strings.Replace(data, "2020-02,2", "2020-02,2,,rate,0.05", 1), expected: expected}
	readings["on the left"] = reading{content: joinLines("Input,Value\nrate,0.05", data), expected: expected}
	readings["undated"] = reading{content: joinLines("a,b\n1,5\n2,3\n4,4", "Year,Average\n2020,3.5"), expected: "a b; 1 1 5; 2 2 3; 3 4 4"}
	lastRows := Options{From: "2020-04"}
	for name, side := range map[string]string{
		"full series":        "b\n1\n2\n3\n8\n9",
		"late series":        "b\n\n\n\n8\n9",
		"same dates":         "month,b\nJan 2020,1\nFeb 2020,2\nMar 2020,3\nApr 2020,8\nMay 2020,9",
		"dates of its own":   "date,b\n2020-04,8\n2020-05,9",
		"source of each row": "source,b\nx,1\ny,2\nx,3\ny,8\nx,9",
	} {
		readings[name] = reading{content: joinLines(data, side), expected: "a b; 2020-04 3 8; 2020-05 7 9", options: lastRows}
	}
	readings["requested column"] = reading{content: joinLines(data, "note,b\nx,8\ny,9"), expected: "b; 2020-01 8; 2020-02 9", options: Options{Columns: []string{"b"}}}
	readings["years of its own"] = reading{content: joinLines("Year,a\n2001,1\n2002,2\n2003,4", "Year,b\n2002,5\n2003,6\n2004,8"), expected: "a b; 2001 1 NaN; 2002 2 5; 2003 4 6; 2004 NaN 8"}
	readings["dates named by series"] = reading{content: "date_a,a,date_b,b\n2020-01,1,2020-02,5\n2020-02,2,2020-03,6\n", expected: "a b; 2020-01 1 NaN; 2020-02 2 5; 2020-03 NaN 6"}
	readings["no empty column"] = reading{content: "t,a,,\n1,1.5,mean,2\n2,2.5,,\n3,2,,\n", expected: "a; 1 1.5; 2 2.5; 3 2"}
	readings["continued"] = reading{content: "Year,a,Year,a\n2001,1,2003,4\n2002,2,2004,8\n", expected: "a; 2001 1; 2002 2; 2003 4; 2004 8"}
	checkReadings(t, readings)
}
