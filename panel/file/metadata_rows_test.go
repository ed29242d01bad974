package file

import (
	"fmt"
	"strings"
	"testing"
)

func TestMetadataRows(t *testing.T) {
	readings := map[string]reading{}
	for name, rows := range map[string]string{
		"base years":             "Base year,2015,2010,2015\n",
		"rising base years":      "Basis,2005,2010,2015\n",
		"codes":                  "Code,4711,4712,4810\n",
		"weights":                "Weight per 1000,1000,412.5,587.5\n",
		"units and codes":        ",EUR,EUR,%\n,101,102,107\n",
		"column numbers":         ",(1),(2),(3)\n",
		"numbers of all columns": "1,2,3,4\n",
		"sources and scales":     "Origin,BLS,FRB,BEA\nScale,6,6,0\n",
	} {
		const header, expected = ",a,b,c\n", "a b c; %s 1.5 2.5 3; %s 2.5 1.5 4; %s 0.5 3.5 2"
		const values = "%s,1.5,2.5,3\n%s,2.5,1.5,4\n%s,0.5,3.5,2\n"
		for title, index := range map[string][]any{"date": {"2020-01", "2020-02", "2020-03"}, "year": {"2001", "2002", "2003"}, "t": {"1", "2", "3"}} {
			readings[name+" by "+title] = reading{content: title + header + rows + fmt.Sprintf(values, index...), expected: fmt.Sprintf(expected, index...)}
		}
	}
	const dated = "2020-01,1.5,2.5\n2020-02,2.5,1.5\n"
	readings["codes that tell columns apart"] = reading{content: ",gdp,gdp\n,111,112\n" + dated, expected: "111 112; 2020-01 1.5 2.5; 2020-02 2.5 1.5"}
	readings["names beside the time's"] = reading{content: "Unique Identifier:,H/a,H/b\nTime Period,a,b\n" + dated, expected: "a b; 2020-01 1.5 2.5; 2020-02 2.5 1.5"}
	readings["sources below"] = reading{content: "date,a,b\n" + dated + "FUENTE,BCE,INE\n", expected: "a b; 2020-01 1.5 2.5; 2020-02 2.5 1.5"}
	readings["commented units"] = reading{content: "#date a b\n#day m/s m/s\n" + strings.ReplaceAll(dated, ",", " "), expected: "a b; 2020-01 1.5 2.5; 2020-02 2.5 1.5"}
	readings["constant attribute"] = reading{content: "date,value,decimals\n2020-01,1.5,1\n2020-02,2.5,1\n", expected: "value; 2020-01 1.5; 2020-02 2.5"}
	readings["missing date"] = reading{content: "date,a,b\n,0.5,3.5\n" + dated, expected: "!line 2, column 1 (date): an empty cell is not a date"}
	readings["misspelled date"] = reading{content: "date,a,b\nDecc 2019,1,3\n" + dated, expected: `!"Decc 2019" is not a date`}
	undated := repeatRow(20, func(k int) string { return fmt.Sprintf("%d.5,%d.5", 50+k*k%7, 40+k*k%5) })
	readings["no index"] = reading{content: "a,b\n1979,1985\n" + undated, expected: "!line 2 may hold codes or base years, not data: set From to 2"}
	readings["no index, stated start"] = reading{content: "a,b\n1979,1985\n" + undated, expected: "a b; 2 50.5 40.5", options: Options{From: "2", To: "2"}}
	readings["no index or names"] = reading{content: "7739,7675\n" + undated, expected: "!line 1 may hold the series' codes, not data: set Header to yes or no"}
	readings["codes as names"] = reading{content: ",3,12\n" + repeatRow(9, func(k int) string { return fmt.Sprintf("%d,1.5,%d.5", 2001+k, k*k%5) }), expected: "3 12; 2001 1.5 0.5", options: Options{To: "2001"}}
	readings["numbers under years"] = reading{content: "k,2001,2002,2003,2004,2005\n1,2,3,4,5,6\na,7,9,8,7,5\n", expected: "a; 2001 7", options: Options{To: "2001"}}
	readings["counts that start in order"] = reading{content: "t,a,b\n1,2,3\n2,5,1\n3,4,4\n4,0,2\n", expected: "a b; 1 2 3", options: Options{To: "1"}}
	readings["unlabeled total"] = reading{content: "date,a,b\n" + dated + "2020-03,1,1\n,5,5\n", expected: "a b; 2020-03 1 1", options: Options{From: "2020-03"}}
	readings["unlabeled total by t"] = reading{content: "t,a\n1,1.5\n2,2.5\n3,1\n,5\n", expected: "a; 1 1.5; 2 2.5; 3 1"}
	readings["missing t"] = reading{content: "t,a\n1,1.5\n2,2.5\n3,1\n,4\n", expected: "!line 5, column 1 (t): an empty cell is not a time"}
	readings["integer initial values"] = reading{content: "a,b\n50,40\n" + undated, expected: "a b; 1 50 40", options: Options{To: "1"}}
	checkReadings(t, readings)
}

func TestRecordsSkipTitles(t *testing.T) {
	const content = "Forecasts\nSource:,a bureau\n\ndate,series,step,forecast\n2020,a,1,2.5\n2021,a,1,\n2022,a,1,3\n"
	records, err := ReadRecords(t.Context(), "-", Options{Stdin: strings.NewReader(content)})
	must(t, err)
	if got, expected := fmt.Sprint(records), "[[date series step forecast] [2020 a 1 2.5] [2021 a 1 ] [2022 a 1 3]]"; got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
}
