package file

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/varfit/varfit/panel"
)

func read(content string, o Options) (*panel.Panel, error) {
	o.Stdin = strings.NewReader(content)
	p, _, err := Read(context.Background(), []string{"-"}, o)
	return p, err
}

// formatPanel formats a panel on one line: "a b; 2020-01 1 2; 2020-02 3 NaN", with // before a new run.
func formatPanel(p *panel.Panel) string {
	text := strings.Join(p.Names, " ")
	if p.Codes != nil {
		text += fmt.Sprint(" ", p.Codes)
	}
	for from, to := range p.Spans() {
		if from > 0 {
			text += " //"
		}
		for i := from; i < to; i++ {
			text += "; " + p.Label(i) + " " + strings.Trim(fmt.Sprint(p.Values.RawRowView(i)), "[]")
		}
	}
	return text
}

// reading is a file's content and what it gives: a sketch, or after "!" a part of the error.
type reading struct {
	content, expected string
	options           Options
}

func checkReadings(t *testing.T, readings map[string]reading) {
	t.Helper()
	for name, r := range readings {
		p, err := read(r.content, r.options)
		if cause, fails := strings.CutPrefix(r.expected, "!"); fails {
			if err == nil {
				t.Errorf("%s: got %s, expected the error %s", name, formatPanel(p), cause)
			} else if !strings.Contains(err.Error(), cause) {
				t.Errorf("%s: got the error %v, expected %s", name, err, cause)
			}
		} else if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := formatPanel(p); got != r.expected {
			t.Errorf("%s:\n got %s\nexpected %s", name, got, r.expected)
		}
	}
}

func gzipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	w.Write([]byte(content)) //nolint:errcheck // memory does not fail
	w.Close()
	return b.String()
}

func TestDialectsGiveSameTable(t *testing.T) {
	const clean = "date,a,b\n2020-01-31,1.5,-2\n2020-02-29,1234.5,\n2020-03-31,3,4\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	readings := map[string]reading{}
	for name, content := range map[string]string{
		"clean":              clean,
		"no last line feed":  strings.TrimSpace(clean),
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"CRCRLF":             strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"double-spaced":      strings.ReplaceAll(clean, "\n", "\n\n"),
		"empty rows":         strings.ReplaceAll(clean, "\n", "\n,,\n"),
		"byte-order mark":    "\ufeff" + clean,
		"UTF-16":             utf16,
		"gzip":               gzipped(clean),
		"bars":               strings.ReplaceAll(clean, ",", " | "),
		"trailing commas":    strings.ReplaceAll(clean, "\n", ",,\n"),
		"commas after data":  "date,a,b\n2020-01-31,1.5,-2,\n2020-02-29,1234.5,,\n2020-03-31,3,4,\n",
		"empty first column": ",date,a,b\n,2020-01-31,1.5,-2\n,2020-02-29,1234.5,\n,2020-03-31,3,4\n",
		"title":              "Sales, by month\nExported 2024-01-05\n\n" + clean,
		"padded title":       "Report 7,,\n2024,,\nRows:,3,\n" + clean,
		"title with a date":  "2024-01-05\n" + clean,
		"stray quote":        "\"Draft\n" + clean,
		"Excel's hint":       "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"comments":           "# made by hand, 2024\n" + strings.Replace(clean, "2020-02", "# 2020-02-15,9,9\n2020-02", 1),
		"notes":              clean + "Source: a bureau, 2024\n1) provisional\n",
		"total":              clean + "Total,1239,2\n",
		"second table":       clean + "\nAnnual\ndate,a,b\n2020-12-31,1,2\n",
		"repeated header":    strings.Replace(clean, "2020-03", "date,a,b\n2020-03", 1),
		"units":              strings.Replace(clean, "\n", "\n,(m),(kg)\n", 1),
		"group row":          ",Totals,\n" + clean,
		"European":           "Datum;a;b\n31.01.2020;1,5;-2\n29.02.2020;1.234,5;\n31.03.2020;3;4\n",
		"French":             "date\ta\tb\n31 janv. 2020\t1,5 €\t−2\n29 févr. 2020\t1\u202f234,5 €\tn.d.\n31 mars 2020\t3 €\t4\n",
		"American":           "\"Date\",\"a\",\"b\"\n\"Jan 31, 2020\",$1.50,(2)\n\"February 29th, 2020\",\"$1,234.50\",#N/A\n\"Tue, Mar 31, 2020\",$3,4%\n",
		"spaces":             "  date        a    b\n2020-01-31   1.5  -2\n2020-02-29\t1234.5 NA \n2020-03-31 3 4\n",
		"R":                  "\"date\" \"a\" \"b\"\n\"1\" 2020-01-31 1.5 -2\n\"2\" 2020-02-29 1234.5 NA\n\"3\" 2020-03-31 3 4\n",
		"pandas":             ",date,a,b\n0,2020-01-31 00:00:00,1.5,-2.0\n1,2020-02-29 00:00:00,1234.5,\n2,2020-03-31 00:00:00,3.0,4.0\n",
		"zones":              "date,a,b\n2020-01-31T00:00:00-05:00,1.5,-2\n2020-02-29T00:00:00-05:00,1234.5,.\n2020-03-31T00:00:00-04:00,3,4\n",
		"newest first":       "a,b,date\n3,4,3/31/20\n1234.5,null,2/29/20\n1.5,-2,1/31/20\n",
		"shuffled":           "date,a,b\n29-Feb-20,1234.5,\n31-Jan-20,1.5,-2\n31-Mar-20,3,4\n",
		"year first":         "date,a,b\n20200131,1.5,-2\n20200229,1.2345e3,\n20200331,3,4\n",
		"Excel's serials":    "date,a,b\n43861,1.5,-2\n43890,1234.5,\n43921,3,4\n",
		"seconds since 1970": "timestamp,a,b\n1580428800,1.5,-2\n1582934400,1234.5,\n1585612800,3,4\n",
		"date in parts":      "year,month,day,a,b\n2020,1,31,1.5,-2\n2020,2,29,1234.5,\n2020,3,31,3,4\n",
		"parts beside it":    "date,year,weekday,a,b\n2020-01-31,2020,Fri,1.5,-2\n2020-02-29,2020,Sat,1234.5,\n2020-03-31,2020,Tue,3,4\n",
		"future rows":        clean + "2020-04-30,,\n",
		"long":               "id,date,value,flag\na,2020-01-31,1.5,\na,2020-02-29,1234.5,p\nA,2020-03-31,3,\nb,2020-01-31,-2,\nb,2020-03-31,4,\n",
		"long with latitude": "date,site,lat,v\n2020-03-31,a,5.5,3\n2020-03-31,b,7,4\n2020-01-31,a,5.5,1.5\n2020-01-31,b,7,-2\n2020-02-29,a,5.5,1234.5\n",
		"on its side":        "name,unit,2020-01-31,2020-02-29,2020-03-31\na,m,1.5,1234.5,3\nb,m,-2,,4\n",
	} {
		readings[name] = reading{content: content, expected: "a b; 2020-01-31 1.5 -2; 2020-02-29 1234.5 NaN; 2020-03-31 3 4"}
	}
	checkReadings(t, readings)
}

func TestLayouts(t *testing.T) {
	checkReadings(t, map[string]reading{
		"no header":           {content: "1.5,2\n3,4\n", expected: "s1 s2; 1 1.5 2; 2 3 4"},
		"one column":          {content: "Real GDP\n1.5\n2\n", expected: "Real GDP; 1 1.5; 2 2"},
		"one comma column":    {content: "x\n1,5\n2,25\n3\n", expected: "x; 1 1.5; 2 2.25; 3 3"},
		"two integers":        {content: "1,5\n7,25\n", expected: "s1 s2; 1 1 5; 2 7 25"},
		"gap in one column":   {content: "x\n1\n\n3\n9\n", expected: "x; 1 1; 2 NaN; 3 3; 4 9"},
		"undated empty row":   {content: "a,b\n1,2\n,\n5,4\n\n2,2\n,\n", expected: "a b; 1 1 2; 2 NaN NaN; 3 5 4; 4 2 2"},
		"rule":                {content: "a b\n--- ---\n1 2\n5 4\n", expected: "a b; 1 1 2; 2 5 4"},
		"column numbers":      {content: "0,1,2\n.5,.1,.2\n.3,.4,.5\n", expected: "0 1 2; 1 0.5 0.1 0.2; 2 0.3 0.4 0.5"},
		"pandas' numbers":     {content: ",0,1\n0,5,1\n1,3,4\n2,2,2\n", expected: "0 1; 0 5 1; 1 3 4; 2 2 2"},
		"counts by chance":    {content: "0,1,2\n3,1,0\n2,2,1\n", expected: "s1 s2 s3; 1 0 1 2; 2 3 1 0; 3 2 2 1"},
		"told of a header":    {content: "7203,6758\n1,2\n", expected: "7203 6758; 1 1 2", options: Options{Header: HasHeader}},
		"maturities":          {content: "date,0.25,10\n2020Q1,1,2\n2020Q2,3,4\n", expected: "0.25 10; 2020 Q1 1 2; 2020 Q2 3 4"},
		"NumPy's header":      {content: "# a b\n1.0e+00 2.0e+00\n5.0e+00 4.0e+00\n", expected: "a b; 1 1 2; 2 5 4"},
		"names as written":    {content: "date,NA,007,\"x\ny\",\"q\"\"\",'=1+1\n2020M01,1,2,3,4,5\n", expected: "NA 007 x y q\" =1+1; 2020-01 1 2 3 4 5"},
		"FRED-QD":             {content: "sasdate,a,b\nfactors,0,1\ntransform,5,0\n3/1/1959,1,2\n6/1/1959,3,4\n9/1/1959,3,4\n12/1/1959,1,1\n3/1/1960,5,6\n", expected: "a b [logdiff auto]; 1959-03-01 1 2; 1959-06-01 3 4; 1959-09-01 3 4; 1959-12-01 1 1; 1960-03-01 5 6"},
		"yfinance":            {content: "Ticker,A,A,B\nPrice,Open,Close,Open\nDate,,,\n2021-01-04,1,2,3\n", expected: "A_Open A_Close B_Open; 2021-01-04 1 2 3"},
		"merged cells":        {content: ",US,,DE,\ndate,x,y,x,y\n2021-01-04,1,2,3,4\n", expected: "US_x US_y DE_x DE_y; 2021-01-04 1 2 3 4"},
		"Fama-French":         {content: "Made in 2021.\n\n,a,b\n192611, 1, 2\n192612, 3, 4\n192701, 5, 6\n192702, 1, 1\n\n Annual\n,a,b\n 1927, 7, 8\n\nCopyright 2021\n", expected: "a b; 1926-11 1 2; 1926-12 3 4; 1927-01 5 6; 1927-02 1 1"},
		"JMulTi":              {content: "/*two series, 1960\n*/\n<1960 Q4>\na   b\n1   2\n5   4\n", expected: "a b; 1960 Q4 1 2; 1961 Q1 5 4"},
		"World Bank":          {content: "Country,Code,1960,1961,1962,\nChad,TCD,1,2,3,\nPeru,PER,,5,6,\n", expected: "Chad Peru; 1960 1 NaN; 1961 2 5; 1962 3 6"},
		"long, two values":    {content: "date,k,x,y\n2020-01,a,1,2\n2020-01,b,3,4\n2020-02,a,5,6\n2020-02,b,7,8\n", expected: "a_x a_y b_x b_y; 2020-01 1 2 3 4; 2020-02 5 6 7 8"},
		"long, two keys":      {content: "c,v,year,x\nUS,p,2000,1\nUS,p,2001,2\nUS,q,2000,3\nUS,q,2001,4\nNA,p,2000,5\nNA,p,2001,6\n", expected: "US_p US_q NA_p; 2000 1 3 5; 2001 2 4 6"},
		"long, merged cells":  {content: "k,date,x\na,2020-01,1\n,2020-02,2\nb,2020-01,3\n,2020-02,4\n", expected: "a b; 2020-01 1 3; 2020-02 2 4"},
		"long, numbered":      {content: "store,date,x\n7,2020-01,1\n7,2020-02,2\n9,2020-01,3\n9,2020-02,4\n", expected: "7 9; 2020-01 1 3; 2020-02 2 4"},
		"long, case matters":  {content: "t,k,x\n1,a,1\n1,A,2\n2,a,3\n2,A,4\n3,a,5\n3,A,6\n", expected: "a A; 1 1 2; 2 3 4; 3 5 6"},
		"time starts again":   {content: "time,a\n0,1\n5,2\n10,3\n\n0,4\n5,5\n10,7\n", expected: "a; 0 1; 5 2; 10 3 //; 0 4; 5 5; 10 7"},
		"subjects":            {content: "subject,a\n1,1\n1,2\n1,9\n2,4\n2,5\n2,7\n", expected: "a; 1 1; 2 2; 3 9 //; 4 4; 5 5; 6 7"},
		"subjects by time":    {content: "time,subject,a\n1,x,1\n1,y,2\n2,x,3\n2,y,4\n", expected: "a; 1 1; 2 3 //; 1 2; 2 4"},
		"told of runs":        {content: "date,k,a\n2020-01,x,1\n2020-02,x,2\n2020-01,y,3\n", expected: "a; 2020-01 1; 2020-02 2 //; 2020-01 3", options: Options{Runs: "k"}},
		"joined files":        {content: "a,b\n1,2\n5,4\na,b\n9,6\n", expected: "a b; 1 1 2; 2 5 4 //; 3 9 6"},
		"booleans":            {content: "a,b\n1,TRUE\n5,FALSE\n", expected: "a b; 1 1 1; 2 5 0"},
		"other missing":       {content: "a,b\n1,x\n-200.0,2\n3,3\n", expected: "a b; 1 1 NaN; 2 NaN 2; 3 3 3", options: Options{NA: []string{"x", "-200"}}},
		"columns":             {content: "a,b,c\n1,x,3\n4,5,6\n", expected: "c a; 1 3 1; 2 6 4", options: Options{Columns: []string{"C", "a"}}},
		"bounds":              {content: "date,a\n2019-12-31,1\n2020-01-01,2\n2020-03-31,3\n2020-04-01,4\n", expected: "a; 2020-01-01 2; 2020-03-31 3", options: Options{From: "2020", To: "2020Q1"}},
		"undated bounds":      {content: "a\n5\n3\n9\n1\n", expected: "a; 2 3; 3 9", options: Options{From: "2", To: "3"}},
		"matrix":              {content: "date,a,b\n02/01/2020,1,\n01/01/2020,2,\n01/01/2020,3,\n", expected: "a b; 02/01/2020 1 NaN; 01/01/2020 2 NaN; 01/01/2020 3 NaN", options: Options{Matrix: true}},
		"empty matrix rows":   {content: "a,b\n,\n1,2\n\n5,4\n7,7\n,\n\n", expected: "a b; 1 NaN NaN; 2 1 2; 3 NaN NaN; 4 5 4; 5 7 7; 6 NaN NaN", options: Options{Matrix: true, KeepEmptyRows: true}},
		"empty labeled rows":  {content: "id,a,b\nx,1,2\n,,\ny,5,4\nz,,\n", expected: "a b; x 1 2;  NaN NaN; y 5 4; z NaN NaN", options: Options{Matrix: true, KeepEmptyRows: true}},
		"other encoding":      {content: "caf\xe9\n1\n", expected: "café; 1 1", options: Options{Encoding: "latin-1"}},
		"told of the mark":    {content: "a;b\n1.234;5\n", expected: "a b; 1 1234 5", options: Options{Decimal: ','}},
		"thousands in quotes": {content: "a,b\n\"1,234\",5\n987,6\n", expected: "a b; 1 1234 5; 2 987 6"},
		"commas in quotes":    {content: "a,b\n\"1,234\",5\n\"9,5\",6\n", expected: "a b; 1 1.234 5; 2 9.5 6"},
	})
}

func TestIndexOrSeries(t *testing.T) {
	for _, c := range []struct{ title, values, first string }{ // first is "" for a series
		{"year", "1990 1991 1993", "1990"},
		{"Jahrgang", "1990 1991 1992 1993 1994 1995 1996 1997", "1990"},
		{"date", "1980.25 1980.5 1980.75 1981", "1980 Q2"},
		{"date", "1871.09 1871.1 1871.11 1871.12", "1871-09"},
		{"time", "1949 1949.083 1949.167", "1949-01"},
		{"date", "09.2020 10.2020 11.2020", "2020-09"},
		{"obs", "1980:3 1980:4 1981:1 1981:2", "1980 Q3"},
		{"when", "Q4-1980 Q1-1981", "1980 Q4"},
		{"when", "2020-W53 2021-W01", "2020-12-28"},
		{"when", "Dec-99 Jan-00", "1999-12"},
		{"when", "11/1/59 12/1/59 1/1/60 2/1/60", "1959-11-01"},
		{"when", "1/11/1959 1/12/1959 1/1/1960 1/2/1960", "1959-11-01"},
		{"when", "99-12-30 99-12-31 00-01-01", "1999-12-30"},
		{"when", "2020年1月5日 2020年1月6日", "2020-01-05"},
		{"when", "2020-01-05T09:30Z 2020-01-05T09:31Z", "2020-01-05 09:30:00"},
		{"when", "2020-11-01T01:00-04:00 2020-11-01T01:00-05:00", "2020-11-01 01:00:00-04:00"},
		{"x", "43831 43862 43891 43922 43952 43983 44013 44044", "2020-01-01"},
		{"Time (s)", "0 0.72 1.44", "0"},
		{"time", "23:59:59 00:00:00", "86399"},
		{"", "4 0 2", "4"},
		{"Unnamed: 0", "0 1 2", "0"},
		{"k", "1 2 3 4 5 6 7 8", "1"},
		{"k", "1 2 3", ""},
		{"trend", "1 2 3 4 5 6 7 8", ""},
		{"T", "13.6 13.3 11.9 11 11.2 11.2 11.3 10.7 10.7", ""},
		{"index", "100 101.2 102.1 103.3 104.2 105.4 106.3 107.5", ""},
		{"reaction time", "310 280 350 330 290 360 300 340", ""},
		{"population", "180671 183691 186538 189242 191889 194303 196560 198712", ""},
		{"price", "1990 1994 1991 2003 2010 2008 2015 2020", ""},
		{"sales", "43831 43950 44100 44180 44390 44410 44600 44720", ""},
		{"data", "1.5 2.5 3.4 4.6 5.5", ""},
		{"", "0.3 -1.2 0.8", ""},
	} {
		content := c.title + ",y\n"
		for k, value := range strings.Fields(c.values) {
			content += fmt.Sprintf("%s,%d.5\n", value, k*k)
		}
		if p, err := read(content, Options{}); err != nil {
			t.Errorf("%+v: %v", c, err)
		} else if c.first == "" && len(p.Names) != 2 || c.first != "" && (len(p.Names) != 1 || p.Label(0) != c.first) {
			t.Errorf("%+v: got %s", c, formatPanel(p))
		}
	}
	checkReadings(t, map[string]reading{
		"year and quarter": {content: "year,quarter,a\n1959.0,4.0,1\n1960.0,1.0,2\n", expected: "a; 1959 Q4 1; 1960 Q1 2"},
		"code of the week": {content: "date,wm_yr_wk,a\n2011-02-04,11101,1\n2011-02-05,11102,2\n", expected: "a; 2011-02-04 1; 2011-02-05 2"},
		"year once":        {content: "Year,Month,a\n1959,Nov,1\n,Dec,2\n1960,Jan,3\n", expected: "a; 1959-11 1; 1959-12 2; 1960-01 3"},
		"split by a space": {content: "date a\n1959 Q4 1\n1960 Q1 2\n", expected: "a; 1959 Q4 1; 1960 Q1 2"},
		"date and time":    {content: "Date;Time;a\n13/03/2004;23.00.00;2,6\n14/03/2004;00.00.00;2\n", expected: "a; 2004-03-13 23:00:00 2.6; 2004-03-14 00:00:00 2"},
		"twelve hours":     {content: "when,a\n1/13/2020 11:00 AM,1\n1/13/2020 12:00\u202fPM,2\n", expected: "a; 2020-01-13 11:00:00 1; 2020-01-13 12:00:00 2"},
		"date and hour":    {content: "date,hour,a\n2020-01-13,24,1\n2020-01-14,1,2\n", expected: "a; 2020-01-14 00:00:00 1; 2020-01-14 01:00:00 2"},
		"told the order":   {content: "date,a\n01/02/2024,1\n01/03/2024,2\n", expected: "a; 2024-02-01 1; 2024-03-01 2", options: Options{Dates: DayFirst}},
		"told of no index": {content: "year,a\n1990,1\n1991,2\n", expected: "year a; 1 1990 1; 2 1991 2", options: Options{Index: "none"}},
		"told the index":   {content: "a,depth\n1,3\n2,8\n", expected: "a; 3 1; 8 2", options: Options{Index: "2"}},
		"months cycle":     {content: "month,a\n11,1\n12,2\n1,3\n2,4\n3,5\n4,5\n", expected: "a; 11 1; 12 2; 1 3; 2 4; 3 5; 4 5"},
	})
}

func TestBadInputIsNamed(t *testing.T) {
	const dated = "date,a,b\n2020-01-01,1,2\n2020-01-02,3,4\n2020-01-03,5,6\n"
	checkReadings(t, map[string]reading{
		"empty":            {content: " \n", expected: "!standard input: it is empty"},
		"header only":      {content: "a,b\n", expected: "!no rows of numbers"},
		"only missing":     {content: "date,a\n2020-01-01,NA\n", expected: "!no rows of numbers"},
		"text":             {content: dated + "2020-01-04,oops,7\n", expected: `!line 5, column 2 (a): "oops" is not a number`},
		"text first":       {content: "a,b\noops,2\n3,4\n5,6\n", expected: `!line 2, column 1 (a): "oops"`},
		"text, no header":  {content: "1.5,oops\n3,4\n5,6\n", expected: `!line 1, column 2: "oops"`},
		"text between":     {content: "a,b\n1,2\n3,oops\n5,6\n", expected: `!line 3, column 2 (b): "oops"`},
		"text last":        {content: "a,b\n1,2\n3,4\n5,oops\n", expected: `!line 4, column 2 (b): "oops"`},
		"a row of text":    {content: "a,b\n1,2\nx,y\n5,6\n7,8\n9,1\n", expected: `!line 3, column 1 (a): "x"`},
		"text, one column": {content: "a\n1\n2\noops\n", expected: `!line 4, column 1 (a): "oops"`},
		"mostly text":      {content: "a,b,c\n1,x,1\n2,x,1\n3,4,1\n", expected: `!line 2, column 2 (b): "x"`},
		"infinity":         {content: dated + "2020-01-04,-Inf,7\n", expected: `!line 5, column 2 (a): "-Inf" is infinite`},
		"overflow":         {content: "a,b\n1,2\n3,1e999\n", expected: "!line 3, column 2 (b)"},
		"short row":        {content: dated + "2020-01-04,7\n", expected: "!line 5 has 2 fields, where the table has 3"},
		"long row":         {content: "a,b\n1,2\n3,4,5\n", expected: "!line 3 has 3 fields, where the table has 2"},
		"short last row":   {content: "a,b\n1,2\n3\n", expected: "!line 3 has 1 field, where the table has 2"},
		"short header":     {content: "a,b\n1,2,3\n7,5,6\n2,2,2\n", expected: "!line 1 has 2 fields, but the rows below have 3"},
		"long header":      {content: "a,b,c\n1,2\n7,5\n", expected: "!line 1 has 3 fields, but the rows below have 2"},
		"same names":       {content: "a,b,a\n1,2,3\n", expected: `!columns 1 and 3 are both named "a"`},
		"bad date first":   {content: strings.Replace(dated, "01-01", "13-45", 1), expected: `!line 2, column 1 (date): "2020-13-45" is not a date`},
		"bad date between": {content: strings.Replace(dated, "01-02", "02-30", 1), expected: `!line 3, column 1 (date): "2020-02-30" is not a date`},
		"bad date last":    {content: dated + "2020-01-0x,1,2\n", expected: `!line 5, column 1 (date): "2020-01-0x" is not a date`},
		"no date":          {content: strings.Replace(dated, "2020-01-02", "", 1), expected: "!line 3, column 1 (date): an empty cell is not a date"},
		"duplicate":        {content: dated + "2020-01-02,7,8\n", expected: "!duplicate dates: 2020-01-02 (first on line 3 and line 5)"},
		"pasted twice":     {content: dated + dated, expected: "!duplicate dates: 2020-01-01, 2020-01-02, 2020-01-03"},
		"long duplicate":   {content: "k,date,x\na,2020-01,1\nb,2020-01,2\na,2020-02,3\nb,2020-02,4\na,2020-02,5\n", expected: "!duplicate dates: 2020-02 for a (line 6)"},
		"day or month":     {content: "date,a\n01/01/2024,1\n01/02/2024,2\n01/03/2024,3\n", expected: `!"01/02/2024" can be read day first or month first`},
		"both orders":      {content: "date,a\n13/01/2024,1\n01/14/2024,2\n", expected: "!line 3, column 1 (date)"},
		"mark or grouping": {content: "a;b\n1.234;5\n987;6\n", expected: `!line 2: "1.234" may have a decimal mark or a thousands separator`},
		"not UTF-8":        {content: "caf\xe9\n1\n", expected: "!line 1 is not valid UTF-8"},
		"binary":           {content: "a\x00,\x00b\x00", expected: "!set Encoding to utf-16le"},
		"cut gzip":         {content: gzipped(dated)[:30], expected: "!cannot decompress"},
		"unknown column":   {content: dated, expected: `!no series is named "c"; there are a, b`, options: Options{Columns: []string{"c"}}},
		"nothing between":  {content: dated, expected: "!no row lies between", options: Options{From: "2021"}},
		"bad bound":        {content: dated, expected: "!To is soon; it must be a date", options: Options{To: "soon"}},
		"not a workbook":   {content: dated, expected: "!Sheet is x; it applies only to xlsx", options: Options{Sheet: "x"}},
	})
}

func TestQuotedLineFeedsAcrossBlocks(t *testing.T) {
	const rows = 3 * blockSize / 20
	p, err := read("a,remark\n"+strings.Repeat("1.5,\"one\ntwo\nthree\"\n", rows), Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := p.Dims(); got != rows {
		t.Errorf("got %d rows, expected %d", got, rows)
	}
}

func TestArchiveThatExpandsWithoutBound(t *testing.T) {
	_, err := read(strings.Repeat(gzipped(strings.Repeat("0", 1<<20)), 300), Options{})
	if err == nil || !strings.Contains(err.Error(), "past the limit of") {
		t.Errorf("got %v", err)
	}
}

func TestReadRecords(t *testing.T) {
	for _, content := range []string{
		"007,Health Care\n1.10,Real Estate\n", "\ufeff007;Health Care\r\n\r\n1.10;Real Estate", "007\tHealth Care\n1.10\tReal Estate\n",
		"# sectors\n007 \"Health Care\"\n1.10 \"Real Estate\"\n",
	} {
		records, err := ReadRecords(t.Context(), "-", Options{Stdin: strings.NewReader(content)})
		if got := fmt.Sprintf("%q", records); err != nil || got != `[["007" "Health Care"] ["1.10" "Real Estate"]]` {
			t.Errorf("%q: got %s, %v", content, got, err)
		}
	}
}

func TestMissingCodes(t *testing.T) {
	for values, expected := range map[string]string{
		"2.6 2 -200 2.2 -200 1600 -200":  "[{-200 3 [x]}]",
		"2.9 -2.4 -99.99 0.3 5":          "[{-99.99 1 [x]}]",
		"12 9999 15 11":                  "[{9999 1 [x]}]",
		"1 -999 2 -9999 3":               "[{-9999 1 [x]}]",
		"-150 80 -200 120 -200 30 -200":  "[]", // a balance that happens to touch -200
		"-80 20 -99 60 -10":              "[]",
		"9500 9999 9800 9700":            "[]",
		"0 0 999 0 999 0 999":            "[]",
		"98.7 99.99 99.1 99.99 99 99.99": "[]",
	} {
		p, err := read("x\n"+strings.ReplaceAll(values, " ", "\n"), Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(MissingCodes(p)); got != expected {
			t.Errorf("%s: got %s, expected %s", values, got, expected)
		}
	}
}
