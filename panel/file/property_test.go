package file

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/seeded"
	"github.com/varfit/varfit/panel"
)

// checkNumber compares scanNumber with the standard library on whatever it takes from text.
func checkNumber(t interface{ Fatalf(string, ...any) }, text string) (length int) {
	got, length := scanNumber([]byte(text), '.')
	if expected, err := strconv.ParseFloat(text[:length], 64); length > 0 && (math.Float64bits(got) != math.Float64bits(expected) || err != nil && !math.IsInf(expected, 0)) {
		t.Fatalf("%q: got %v, expected %v, %v", text[:length], got, expected, err)
	}
	return length
}

func TestScanNumberIsExact(t *testing.T) {
	for _, tie := range []string{"9007199254740993", "9007199254740992.5", "4503599627370496.5", "4503599627370497.5", "1.000000000000000111", "-0.0", "1e-400", "18446744073709551616"} {
		checkNumber(t, tie)
	}
	digits := rapid.StringMatching(`[-+]?[0-9]{1,4}\.[0-9]{0,22}([eE][-+]?[0-9]{1,2})?`)
	seeded.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(digits, 50, 50).Draw(t, "numbers") {
			if checkNumber(t, text+",1234567890") != len(text) || checkNumber(t, text) != len(text) {
				t.Fatalf("%q was not taken whole", text)
			}
		}
	})
}

func drawPanel(t *rapid.T, values *rapid.Generator[float64], names *rapid.Generator[string]) *panel.Panel {
	rows := rapid.IntRange(32, 60).Draw(t, "rows")
	titles := rapid.SliceOfNDistinct(names, 1, 5, strings.ToLower).Draw(t, "names")
	data := rapid.SliceOfN(values, rows*len(titles), rows*len(titles)).Draw(t, "values")
	for _, missing := range rapid.SliceOfN(rapid.IntRange(len(titles), len(data)-len(titles)-1), 0, 5).Draw(t, "missing") {
		data[missing] = math.NaN()
	}
	start, monthly := time.Date(rapid.IntRange(1950, 2030).Draw(t, "year"), 1, 1, 0, 0, 0, 0, time.UTC), rapid.IntRange(0, 1).Draw(t, "monthly")
	times := make([]time.Time, rows)
	for k := range times {
		times[k] = start.AddDate(0, k*monthly, k*(1-monthly))
	}
	p, err := panel.NewDated(mat.NewDense(rows, len(titles), data), titles, times)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func checkSame(t *rapid.T, content string, expected *panel.Panel) {
	got, err := read(content, Options{})
	if err != nil {
		t.Fatalf("%v in %.300q", err, content)
	}
	gotRows := strings.Split(formatPanel(got)+"; end", "; ")
	for k, row := range strings.Split(formatPanel(expected)+"; end", "; ") {
		if gotRows[k] != row {
			t.Fatalf("got %s, expected %s, from %.300q", gotRows[k], row, content)
		}
	}
}

func TestWriteReadRoundTrip(t *testing.T) {
	names := rapid.StringMatching(`['=+@]{0,2}[zé日][a-z ,;"|#=]{0,6}z`)
	seeded.Check(t, func(r *rapid.T) {
		format, values := rapid.SampledFrom([]Format{CSV, TSV, XLSX, Parquet}).Draw(r, "format"), rapid.Float64()
		if format == XLSX { // a worksheet keeps 15 digits
			values = rapid.Map(rapid.Int64Range(-1e14, 1e14), func(n int64) float64 { return float64(n) / 1e9 })
		}
		p := drawPanel(r, values, names)
		table := Table{append([]Column{Text("date", p.Labels())}, MatrixColumns(p.Values, p.Names)...)}
		checkSame(r, written(t, table, format), p)
	})
}

func TestResultIsIndependentOfDialect(t *testing.T) {
	hundredths := rapid.Map(rapid.IntRange(-1e7, 1e7), func(n int) float64 { return float64(n) / 100 })
	seeded.Check(t, func(t *rapid.T) {
		p := drawPanel(t, hundredths, rapid.StringMatching(`z[a-z]{2}`))
		choose := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
		separator, quote := choose("separator", ",", ", ", ";", "\t", "|", "  "), choose("quote", "", `"`)
		mark, missing := choose("mark", ".", ","), choose("missing", "NA", "nan", "#N/A", ".", "")
		layout := choose("date", time.DateOnly, "1/2/2006", "02.01.2006", "2-Jan-06", "20060102", "Jan 2, 2006", "2006/01/02 15:04", time.RFC3339)
		join := func(cells []string) string {
			for k, cell := range cells {
				if quote != "" || cell == "" && separator == "  " || strings.Contains(cell, separator[:1]) {
					cells[k] = `"` + cell + `"`
				}
			}
			return strings.Join(cells, separator)
		}
		var lines []string
		for i, when := range p.Index.Times {
			cells := []string{when.Format(layout)}
			for _, v := range p.Values.RawRowView(i) {
				cells = append(cells, strings.NewReplacer(".", mark, "NaN", missing).Replace(fmt.Sprintf("%.2f", v)))
			}
			lines = append(lines, join(cells))
		}
		if rapid.Bool().Draw(t, "newest first") {
			slices.Reverse(lines)
		}
		lines = slices.Insert(lines, rapid.IntRange(0, len(lines)).Draw(t, "blank line"), "")
		header := join(append([]string{choose("title", "date", "DATE", "observation_date")}, p.Names...))
		text := choose("above", "", "\ufeff", "Table 3: prices, 1990-2020\n\n", "# a comment\n") + header + "\n" + strings.Join(lines, "\n") + choose("below", "", "\n", "\n\nSource: a bureau (2021)\n")
		checkSame(t, strings.ReplaceAll(text, "\n", choose("line end", "\n", "\r\n", "\r")), p)
	})
}

func FuzzScanNumber(f *testing.F) {
	for _, seed := range []string{"-12.5e3,", "0.00012345678901234567", ".5", "1e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkNumber(t, text) })
}

// FuzzCell checks that a date, however it was written, reads back the same from its label.
func FuzzCell(f *testing.F) {
	for _, seed := range []string{"1980 Q1", "Tue, 3 Mar 2020 6:00:01.5 PM EST", "2020-W53", "18.00.00", "($1,234.5)", "1/2/03"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if classifyText(text) != dateCell {
			return
		}
		s, _ := parseTimestamp(text)
		if times, _, err := resolveTimestamps([]timestamp{s}, DayFirst); err == nil && times[0].Year() <= 9999 {
			label := panel.AsZoned.Format(times[0])
			if again, ok := parseTimestamp(label); !ok || !again.toTime().Equal(times[0]) {
				t.Errorf("%q became %q, and that %v", text, label, again.toTime())
			}
		}
	})
}

// FuzzSheet checks that any worksheet XML in a valid archive gives an error or a panel.
func FuzzSheet(f *testing.F) {
	f.Add(formatTestRows(`<c s="1"><v>%d</v></c><c t="s"><v>0</v></c><c><f>A1</f><v>2.5</v></c>`, 43831, 43832) + `<mergeCell ref="A2:A3"/>`)
	f.Fuzz(func(t *testing.T, sheetData string) {
		if p, err := read(buildTestArchive(t, sheetData, "", "d-mmm"), Options{}); err == nil && p.Clock().Validate() != nil {
			t.Errorf("invalid clock %+v", p.Clock())
		}
	})
}

// FuzzRead checks that any bytes give an error or a panel that the rest of the library can take.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"Title\n\ndate,a,b\nTransform:,5,1\n1/13/2020,\"1,5\",NA\n1/15/2020,2,3\nSource: x\n",
		"id;year;quarter;v\na;1990;1;1,5\nb;1990;1;2\na;1990;2;3\nb;1990;2;4\n",
		"<1960 Q1>\na b\n1 2\n3 4\n", "time\ta\n0\t1\n1\t2\n2\t3\n\n0\t4\n1\t5\n2\t7\n",
		",A,A\n,x,y\nDate,,\n2020-01-01 09:30-05:00,1,2\n2020-01-01 09:31-05:00,1,2\n2020-01-02 09:30-05:00,1,2\n",
		"k,1960,1961,1962\na,1,2,3\nb,4,5,6\n", ",0,1\n0,.5,.1\n1,.2,.3\n", "subject,x\n1,1\n1,2\n1,4\n2,1\n2,5\n2,2\n",
		npyFile[float32]("<f4", "True", "(2, 1)", 1, 2),
		",2019,,2020,\nk,Nov,Dec,Jan,Feb\na,1,2 p,3,4\nb,5,6,:,8\n1,A note.\n", "s,Year,Q1,Q2,Q3,Q4\na,2001,1,2,3,4\nb,2001,5,6,,\n",
		",a\nUnit,m\n2019,9\n2019 Q4,1\n2020 JAN,2\n2020 FEB,3\n", "year week a\n  m\n2014 52 1\n2014 53 2 Note\n2015 1 3\n",
		"t,a\n2022-10-30 01:00,1\n2022-10-30 02:00,2\n2022-10-30 02:00,3\n2022-10-30 03:00,4\n", "d,k,v\n2020-21,a,1\n,b,3\n2021-22,a,2\n,b,4\n",
		"a,1,2,1,2,1,2,1,2,1,2,1,2\nb,9,8,9,8,9,8,9,8,9,8,9,8\n", "d,a\n2020-01-15,1\n2020-01-31,2\n2020-02-15,1\n2020-02-29,2\n2020-03-15,1\n2020-03-31,2\n",
		"2001 2002\n2001 1 2 3 4 5 6 7 8 9 10 11 12\n2002 1 2 3 4 5 6 7 8 9 10 11 12\n9\n", "p,a\n2019,6\nNov,1\nDec,5\n2020,7\nJan,3\nFeb,4\n",
		",2001,,2002,,2003,\nk,m,f,m,f,m,f\na,1,2,3,4,5,6\n", "k,v_2001,v_2002,v_2003,v_2004,v_2005,v_2006,v_2007,v_2008\na,1,2,3,4,5,6,7,9\n",
		"Year,Day,J,F,M,A,M,J,J,A,S,O,N,D\n2001,30,1,2,3,4,5,6,7,8,9,1,2,3\n2001,31,1,2,3,4,5,6,7,8,9,1,2,3\n",
		"FY,Month,a\n2020,Dec,1\n2020,Jan,2\n2021,Feb,3\n", "date,a,date,b\n2020-01-02,1,2020-01-03,4\n,,2020-01-07,6\n", "Date,Time,a\n20200101,0930,1\n20200101,1030,2\n",
		"date,a,,k,v\nBase,2015,,,\n2020-01,1.5,,mean,2\n2020-02,2.5,,,\n,4,,,\n", "  a b\nDec 2019 1 3\nJan 2020 2 5\n", "y,a\n98/99,1\n99/00,2\n00/01,4\n",
		"#\n@attribute series_name string\n@attribute start_timestamp date\n@frequency monthly\n@data\nT1:2015-03-02 00-00-00:1,?,3\n",
	} {
		f.Add(seed, uint8(0))
	}
	variants := []Options{
		{}, {Matrix: true}, {Matrix: true, KeepEmptyRows: true}, {Transpose: true}, {Duplicates: MeanDuplicates}, {Runs: "none"},
		{ID: []string{"1"}}, {Value: []string{"2"}}, {Index: "2"}, {Header: HasHeader},
	}
	f.Fuzz(func(t *testing.T, content string, variant uint8) {
		p, err := read(content, variants[int(variant)%len(variants)])
		if err != nil {
			return
		}
		regular, _ := p.Regular()
		if err := regular.Clock().Validate(); err != nil || regular.Clock().Label(2) == "" {
			t.Errorf("%+v: %v", regular.Clock(), err)
		}
		if len(panel.Suggest(regular)) != len(p.Names) {
			t.Error("not every series has a suggestion")
		}
		MissingCodes(p)
	})
}

// TestRandomGridsGiveErrorOrPanel reads small tables whose columns are of random kinds, with a few cells replaced.
func TestRandomGridsGiveErrorOrPanel(t *testing.T) {
	const gridCount = 2000
	random := rand.New(rand.NewPCG(3, 4))
	tokens := strings.Split(",,,date,Year,t,a,b,value,Total,Jan,Q1,Base,0,1,2,3,2015,2020-01,95/96,NA,1.5,# c", ",")
	formats := []string{"", "", "%d", "20%02d", "20%02d-01", "%d.5", "k%d", "20%02dKW01"}
	for range gridCount {
		columnFormats := list.Map(list.Range(0, 1+random.IntN(7)), func(int) string { return formats[random.IntN(len(formats))] })
		separator, headerCount := []string{",", ",", " "}[random.IntN(3)], random.IntN(3)
		content := repeatRow(1+random.IntN(12), func(i int) string {
			return strings.Join(list.Map(columnFormats, func(format string) string {
				switch {
				case format == "":
					return ""
				case i < headerCount || random.IntN(8) == 0:
					return tokens[random.IntN(len(tokens))]
				default:
					return fmt.Sprintf(format, i)
				}
			}), separator)
		})
		if p, err := read(content, Options{Matrix: random.IntN(4) == 0}); err == nil && p.Clock().Validate() != nil {
			t.Errorf("%q gives the invalid clock %+v", content, p.Clock())
		}
	}
}
