package file

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

// formatYearRows returns a row for each of ten years from 2001, with twelve values.
func formatYearRows(getValue func(yearIndex, column int) float64) string {
	return repeatRow(10, func(k int) string {
		return fmt.Sprint(2001+k) + strings.ReplaceAll(repeatRow(12, func(j int) string { return fmt.Sprint(" ", getValue(k, j)) }), "\n", "")
	})
}

func TestYearByMonthGridWithoutHeader(t *testing.T) {
	trend := formatYearRows(func(k, j int) float64 { return float64(12*k + j) })
	season := formatYearRows(func(k, j int) float64 { return math.Round(100*math.Cos(float64(j)*math.Pi/6)) + float64(k) })
	levels := func(scale float64) string {
		return formatYearRows(func(k, j int) float64 { return scale*float64(j*7%12) + float64(k) })
	}
	withMean := repeatRow(10, func(k int) string { return fmt.Sprint(strings.Split(trend, "\n")[k], " ", float64(12*k)+5.5) })
	const months = "value; 2001-12 11; 2002-01 12"
	newYear := Options{From: "2001-12", To: "2002-01"}
	checkReadings(t, map[string]reading{
		"trend":           {content: trend, expected: months, options: newYear},
		"season":          {content: season, expected: "value; 2001-12 87; 2002-01 101", options: newYear},
		"annual mean":     {content: withMean, expected: months, options: newYear},
		"station":         {content: "A " + strings.ReplaceAll(strings.TrimSpace(trend), "\n", "\nA "), expected: months, options: newYear},
		"current year":    {content: trend + "2011 120 121\n", expected: "value; 2011-01 120; 2011-02 121", options: Options{From: "2011"}},
		"short past year": {content: "2000 1 2\n" + trend, expected: "!line 1 has 3 fields"},
		"NOAA":            {content: "2001 2010\n" + trend + "13\nAn index\n", expected: "value; 2002-01 12; 2002-02 NaN; 2002-03 14", options: Options{From: "2002-01", To: "2002-03"}},
		"distinct series": {content: levels(100), expected: "s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 s12; 2001 0 700 200 900 400 1100 600 100 800 300 1000 500", options: Options{To: "2001"}},
		"ambiguous":       {content: levels(1), expected: "!set Index to date if they are months, or to 1 if they are series"},
		"stated months":   {content: levels(1), expected: "value; 2001-01 0; 2001-02 7", options: Options{Index: "date", To: "2001-02"}},
		"stated series":   {content: trend, expected: "s2; 2001 1", options: Options{Index: "1", Columns: []string{"s2"}, To: "2001"}},
	})
}

func TestYearByMonthGridHeaders(t *testing.T) {
	rows := formatYearRows(func(k, j int) float64 { return float64(12*k + j) })
	readings := map[string]reading{}
	for name, r := range map[string][2]string{
		"initials":     {"Year J F M A M J J A S O N D", "11; 2002-01 12"},
		"seasons":      {"Year DJF JFM FMA MAM AMJ MJJ JJA JAS ASO SON OND NDJ", "11; 2002-01 12"},
		"Italian":      {"Anno Gen Feb Mar Apr Mag Giu Lug Ago Set Ott Nov Dic", "11; 2002-01 12"},
		"alphabetical": {"Year Apr Aug Dec Feb Jan Jul Jun Mar May Nov Oct Sep", "2; 2002-01 16"},
		"from April":   {"Year Apr May Jun Jul Aug Sep Oct Nov Dec Jan Feb Mar", "8; 2002-01 9"},
		"water year":   {"WY Oct Nov Dec Jan Feb Mar Apr May Jun Jul Aug Sep", "14; 2002-01 15"},
	} {
		readings[name] = reading{content: r[0] + "\n" + rows, expected: "value; 2001-12 " + r[1], options: Options{From: "2001-12", To: "2002-01"}}
	}
	checkReadings(t, readings)
}

func TestDateLabels(t *testing.T) {
	for text, expected := range map[string]string{
		"2019-W44-5": "2019-11-01", "2019-305": "2019-11-01", "01NOV2019:00:00:00": "2019-11-01", "Week ending 1 November 2019": "2019-11-01",
		"[2019-11-01, 2019-11-02)": "2019-11-01", "Nov-Jan 2020": "2019-11-01", "2019-IV": "2019-10-01", "4. Quartal 2019": "2019-10-01",
		"4º trimestre 2019": "2019-10-01", "ott-2019": "2019-10-01", "2019 maart": "2019-03-01", "2019-11-01 10:00 AEST": "2019-11-01",
		"1950-1955": "1950-01-01", "1995年": "1995-01-01", "gen1": "", "out_12": "", "set 10": "", "2019-366": "", "1234-45": "",
	} {
		got := ""
		if s, ok := parseTimestamp(text); ok {
			got = s.toTime().UTC().Format(time.DateTime)
		}
		if strings.TrimSuffix(got, " 00:00:00") != expected {
			t.Errorf("%s is %q, expected %q", text, got, expected)
		}
	}
}

// TestDatesInOtherColumns writes the same periods in many layouts, and reads the two around the start of 2020.
func TestDatesInOtherColumns(t *testing.T) {
	formatRows := func(header string, months, days, hours int, formatDate func(time.Time) string) string {
		return header + repeatRow(800, func(k int) string {
			step := k - 400
			return fmt.Sprintf("%s,%d.5", formatDate(time.Date(2020, time.Month(1+step*months), 1+step*days, step*hours, 0, 0, 0, time.UTC)), k*k%11)
		})
	}
	withLayout := func(layout string) func(time.Time) string {
		return func(d time.Time) string { return d.Format(layout) }
	}
	readings := map[string]reading{}
	add := func(before, after string, contents map[string]string) {
		for name, content := range contents {
			readings[name] = reading{content: content, expected: fmt.Sprintf("s1; %s 9.5; %s 5.5", before, after), options: Options{From: before, To: after}}
		}
	}
	add("2019-12-31", "2020-01-01", map[string]string{
		"day of year":    formatRows("", 0, 1, 0, withLayout("2006,002")),
		"year last":      formatRows("", 0, 1, 0, withLayout("2,1,2006")),
		"lettered parts": formatRows("M,D,Y,s1\n", 0, 1, 0, withLayout("1,2,2006")),
		"two-digit year": formatRows("YY,MM,DD,s1\n", 0, 1, 0, withLayout("06,1,2")),
		"YYMMDD":         formatRows("date,s1\n", 0, 1, 0, withLayout("060102")),
		"MATLAB":         formatRows("date,s1\n", 0, 1, 0, func(d time.Time) string { return fmt.Sprint(d.Unix()/secondsPerDay + 719529) }),
		"Unix time":      formatRows("", 0, 1, 0, func(d time.Time) string { return fmt.Sprint(d.UnixMilli()) }),
		"row number":     formatRows("instant,date,s1\n", 0, 1, 0, func(d time.Time) string { return fmt.Sprint(d.Unix()/secondsPerDay-17000, d.Format(",2006-01-02")) }),
		"derived parts":  formatRows("date,MonthNumber,DayOfMonth,latitude,s1\n", 0, 1, 0, withLayout("2006-01-02,1,2,7.7")),
	})
	add("2019-12", "2020-01", map[string]string{
		"qualified names": formatRows("cal_year,cal_month,s1\n", 1, 0, 0, withLayout("2006,1")),
		"unknown names":   formatRows("vuosi,kuukausi,s1\n", 1, 0, 0, withLayout("2006,1")),
		"periods":         formatRows("FY,Period,s1\n", 1, 0, 0, withLayout("2006,P01")),
		"mid-month":       formatRows("", 1, 0, 0, func(d time.Time) string { return fmt.Sprintf("%.2f", float64(d.Year())+(float64(d.Month())-0.5)/12) }),
		"US fiscal year":  formatRows("Fiscal Year,Month,s1\n", 1, 0, 0, func(d time.Time) string { return fmt.Sprint(d.AddDate(0, 3, 0).Year(), d.Format(",Jan")) }),
		"split year": formatRows("Year,Month,s1\n", 1, 0, 0, func(d time.Time) string {
			return d.AddDate(0, -3, 0).Format("2006/") + d.AddDate(0, 9, 0).Format("06,") + d.Format("Jan")
		}),
	})
	add("2019-12-31 23:00:00", "2020-01-01 00:00:00", map[string]string{
		"untitled hour": formatRows("", 0, 0, 1, withLayout("2006,1,2,15")),
		"HHMM":          formatRows("Date,Time,s1\n", 0, 0, 1, withLayout("20060102,1504")),
		"hour range":    formatRows("Date,Hours,s1\n", 0, 0, 1, withLayout("2006-01-02,15 - 15")),
		"hour ending": formatRows("Date,HE,s1\n", 0, 0, 1, func(d time.Time) string {
			return d.Add(-time.Hour).Format("2006-01-02,") + fmt.Sprint((d.Hour()+23)%24+1)
		}),
	})
	checkReadings(t, readings)
}

func TestPeriodsAmongTotals(t *testing.T) {
	const months, quarters = "a; 2019-11 1; 2019-12 5; 2020-01 3; 2020-02 4", "a; 2019 Q3 1; 2019 Q4 5; 2020 Q1 3; 2020 Q2 4"
	checkReadings(t, map[string]reading{
		"pivot table":             {content: "Row Labels,a\n2019,6\nNov,1\nDec,5\n2020,7\nJan,3\nFeb,4\nGrand Total,13\n", expected: months},
		"year once":               {content: "period,a\n2019 Q2,\nQ3,1\nQ4,5\nQ1,3\nQ2,4\n", expected: quarters},
		"total rows":              {content: "year,month,a\n2019,Nov,1\n2019,Dec,5\n2019,Total,6\n2020,Jan,3\n2020,Feb,4\n", expected: months},
		"month 13":                {content: "YYYYMM,a\n201911,1\n201912,5\n201913,6\n202001,3\n202002,4\n", expected: months},
		"YYYYQQ":                  {content: "quarter,a\n201903,1\n201904,5\n202001,3\n202002,4\n", expected: quarters},
		"misspelled month":        {content: "year,month,a\n2019,Nov,1\n2019,Dex,5\n2020,Jan,3\n2020,Feb,4\n", expected: `!line 3, column 2 (month): "Dex" is not a month`},
		"row of units":            {content: "Year,Q1,Q2,Q3,Q4\n,%,%,%,%\n2019,,,1,5\n2020,3,4,,\n", expected: strings.Replace(quarters, "a", "value", 1)},
		"numbered quarters":       {content: "year,1,2,3,4\n2018,1,2,3,4\n2019,5,6,7,8\n", expected: "value; 2019 Q4 8", options: Options{From: "2019Q4"}},
		"numbered series":         {content: "year,1,2,3,4\n2018,1,200,30,400\n2019,2,201,31,401\n", expected: "1 2 3 4; 2019 2 201 31 401", options: Options{From: "2019"}},
		"month as regressor":      {content: "date,month,a\n2019-12,12,1\n2020-01,1,5\n", expected: "month a; 2019-12 12 1; 2020-01 1 5", options: Options{Regressors: []string{"month"}}},
		"series named like parts": {content: "date,hours,mono,dow\n2020-01-01,8,3,900\n2020-01-02,6,4,910\n", expected: "hours mono dow; 2020-01-01 8 3 900; 2020-01-02 6 4 910"},
		"half years":              {content: "year,half,a\n2019,1,1\n2019,2,5\n2020,1,3\n", expected: "a; 2019-01 1; 2019-07 5; 2020-01 3"},
		"unmarked weeks":          {content: "week,a\n2019-51,1\n2019-52,5\n2020-01,3\n", expected: "a; 2019-12-16 1; 2019-12-23 5; 2019-12-30 3"},
		"corrupt month":           {content: "date,a\n2019-11,1\n2019-12,5\n2019-13,3\n", expected: `!"2019-13" is not a date`},
		"half-hour period":        {content: "date,settlement_period,a\n" + repeatRow(96, func(k int) string { return fmt.Sprintf("2020-01-0%d,%d,%d.5", 1+k/48, 1+k%48, k%7) }), expected: "a; 2020-01-02 23:30:00 4.5", options: Options{From: "2020-01-02 23:30"}},
	})
}

func TestBlocksWithOwnDates(t *testing.T) {
	const rows = "2020-01-02,1,2020-01-03,4\n2020-01-03,2,2020-01-06,5\n,,2020-01-07,6\n"
	const values = "; 2020-01-02 1 NaN; 2020-01-03 2 4; 2020-01-06 NaN 5; 2020-01-07 NaN 6"
	checkReadings(t, map[string]reading{
		"named values":  {content: "date,a,date,b\n" + rows, expected: "a b" + values},
		"serial dates":  {content: "date,a,date,b\n43832,1,43833,4\n43833,2,43836,5\n,,43837,6\n", expected: "a b" + values},
		"named dates":   {content: "a,,b,\n" + rows, expected: "a b" + values},
		"named blocks":  {content: "a,,b,\nDate,last,Date,last\n" + rows, expected: "a_last b_last" + values},
		"another event": {content: "ordered,a,shipped,b\n2020-01-02,1,2020-01-03,4\n2020-01-03,2,2020-01-06,5\n", expected: "a b; 2020-01-02 1 4; 2020-01-03 2 5"},
	})
}

func TestCoordinatesIdentifySeries(t *testing.T) {
	checkReadings(t, map[string]reading{
		"maturity": {content: "date,maturity,yield\n2020-01,0.5,1.1\n2020-01,1.5,3\n2020-02,0.5,2\n2020-02,1.5,4\n", expected: "0.5 1.5; 2020-01 1.1 3; 2020-02 2 4"},
		"contract": {content: "date,contract,price\n2020-01,2021-03,1.1\n2020-01,2021-06,3\n2020-02,2021-03,2\n2020-02,2021-06,4\n", expected: "2021-03 2021-06; 2020-01 1.1 3; 2020-02 2 4"},
	})
}

func TestTimeAlongUnusualHeaders(t *testing.T) {
	formatRow := func(format string, first int) string {
		return strings.ReplaceAll(repeatRow(12, func(k int) string { return strings.ReplaceAll(format, "#", fmt.Sprint(first+k)) }), "\n", "") + "\n"
	}
	rows := "a" + strings.Replace(formatRow(",#", 10), "10", "12", 1) + "b" + formatRow(",#", 50)
	checkReadings(t, map[string]reading{
		"prefixed years": {content: "k" + formatRow(",gdp_#", 2001) + rows, expected: "a b; 2012 21 61", options: Options{From: "2012"}},
		"flag columns":   {content: "k" + formatRow(",Y#,Y#F", 2001) + "a" + formatRow(",#,E", 10) + "b" + formatRow(",#,E", 50), expected: "a b; 2012 21 61", options: Options{From: "2012"}},
		"no labels":      {content: formatRow(",#", 2001)[1:] + formatRow(",#.5", 10)[1:] + formatRow(",#.5", 50)[1:], expected: "s1 s2; 2012 21.5 61.5", options: Options{From: "2012"}},
		"month names":    {content: "k,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n" + rows, expected: "a b; 12 21 61", options: Options{From: "12"}},
		"serial dates":   {content: "id,rank,43466,43497,43525,43556,43586,43617,43647,43678\n7,1,5,3,4,5,6,2,3,4\n9,2,6,5,7,8,4,5,6,8\n", expected: "7 9; 2019-08-01 4 8", options: Options{From: "2019-08"}},
		"columns from 0": {content: formatRow(",#", 0)[:len(formatRow(",#", 0))-1] + ",12\n" + strings.ReplaceAll(rows, "\n", ",7.5\n"), expected: "a b; 1 12 50", options: Options{To: "1"}},
		"length first":   {content: "k,N" + formatRow(",#", 1) + strings.NewReplacer("a,", "a,12,", "b,", "b,12,").Replace(rows), expected: "a b; 12 21 61", options: Options{From: "12"}},
	})
}

func TestVariablesAndDatesInHeader(t *testing.T) {
	formatYears := func(format string) string {
		return strings.ReplaceAll(repeatRow(8, func(k int) string { return strings.ReplaceAll(format, "#", fmt.Sprint(2001+k)) }), "\n", "") + "\n"
	}
	rows := "a" + formatYears(",1.#,2.#") + "b" + formatYears(",3.#,4.#")
	const expected = "a_men a_women b_men b_women; 2008 1.2008 2.2008 3.2008 4.2008"
	last := Options{From: "2008"}
	checkReadings(t, map[string]reading{
		"years once":       {content: formatYears(",#,") + "geo" + formatYears(",men,women") + rows, expected: expected, options: last},
		"years repeated":   {content: formatYears(",#,#") + "geo" + formatYears(",men,women") + rows, expected: expected, options: last},
		"one row":          {content: "geo" + formatYears(",men_#,women_#") + rows, expected: expected, options: last},
		"months":           {content: "geo" + formatYears(",Index #M01") + "a" + formatYears(",1.#"), expected: "a; 2008-01 1.2008", options: last},
		"outer label once": {content: "geo,sex" + formatYears(",#") + "a,men" + formatYears(",1.#") + ",women" + formatYears(",2.#") + "b,men" + formatYears(",3.#") + ",women" + formatYears(",4.#"), expected: expected, options: last},
	})
}

func TestDayAndWeekGrids(t *testing.T) {
	formatCells := func(count int, formatCell func(k int) string) string {
		return strings.ReplaceAll(repeatRow(count, func(k int) string { return "," + formatCell(k+1) }), "\n", "")
	}
	byMonth := repeatRow(12, func(m int) string {
		return fmt.Sprint("2021,", m+1, formatCells(31, func(day int) string { return fmt.Sprint(100*(m+1) + day) }))
	})
	byDay := repeatRow(31, func(d int) string {
		return fmt.Sprint("2021,", d+1, formatCells(12, func(month int) string { return fmt.Sprint(100*month + d + 1) }))
	})
	number := func(k int) string { return fmt.Sprint(k) }
	const days = "value; 2021-02-28 228; 2021-03-01 301"
	february := Options{From: "2021-02-28", To: "2021-03-01"}
	checkReadings(t, map[string]reading{
		"months by days": {content: "Year,Month" + formatCells(31, number) + "\n" + byMonth, expected: days, options: february},
		"days by months": {content: "Year,Day,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n" + byDay, expected: days, options: february},
		"no header":      {content: byDay, expected: days, options: february},
		"years by weeks": {content: "Year" + formatCells(52, func(k int) string { return fmt.Sprint("W", k) }) + "\n" + repeatRow(2, func(k int) string { return fmt.Sprint(2021+k, formatCells(52, number)) }), expected: "value; 2021-12-27 52; 2022-01-03 1", options: Options{From: "2021-12-27", To: "2022-01-03"}},
		"seasons":        {content: "season,week,a\n2016/17,52,1\n2016/17,1,2\n2017/18,40,3\n", expected: "a; 2016-12-26 1; 2017-01-02 2; 2017-10-02 3"},
	})
}

func TestPeriodLabels(t *testing.T) {
	const quarters, weeks = "2008 Q3,2008 Q4,2009 Q1", "2010-12-20,2010-12-27,2011-01-03"
	readings := map[string]reading{}
	for labels, dates := range map[string]string{
		"98/99,99/00,00/01":                                  "1998,1999,2000",
		"01/02,02/03,03/04":                                  "2001,2002,2003",
		"98-99,99-00,00-01":                                  "1998,1999,2000",
		"01/02,01/03,01/04":                                  "01/02,01/03,01/04",
		"00-01,01-02,02-03":                                  "00-01,01-02,02-03",
		"1998 to 1999,1999 to 2000,2000 to 2001":             "1998,1999,2000",
		"1998JJ00,1999JJ00,2000JJ00":                         "1998,1999,2000",
		"1998,1999 1/,2000 2)":                               "1998,1999,2000",
		"H2 2008,H1 2009,H2 2009":                            "2008-07,2009-01,2009-07",
		"2008 Jul-Sep,2008 Oct-Dec,2009 Jan-Mar":             "2008-07,2008-10,2009-01",
		"Nov to Jan 2009,Dec to Feb 2009,Jan to Mar 2009":    "2008-11,2008-12,2009-01",
		"2008KW03,2008KW04,2009KW01":                         quarters,
		"08Q3,08Q4,09Q1":                                     quarters,
		"3Q08,4Q08,1Q09":                                     quarters,
		"2008 3/4,2008 4/4,2009 1/4":                         quarters,
		"2010KW51,2010KW52,2011KW01":                         weeks,
		"KW 51/2010,KW 52/2010,KW 01/2011":                   weeks,
		"2010 Week 51,2010 Week 52,2011 Week 1":              weeks,
		"51/2010,52/2010,01/2011":                            weeks,
		"51.2010,52.2010,01.2011":                            weeks,
		"2010KW01,2010KW02,2010KW03":                         "2010-01-04,2010-01-11,2010-01-18",
		"01MAR21:00:00:00,02MAR21:00:00:00,03MAR21:00:00:00": "2021-03-01,2021-03-02,2021-03-03",
	} {
		label, date := strings.Split(labels, ","), strings.Split(dates, ",")
		readings[labels] = reading{
			content:  fmt.Sprintf("period,a\n%s,1\n%s,2\n%s,4\n", label[0], label[1], label[2]),
			expected: fmt.Sprintf("a; %s 1; %s 2; %s 4", date[0], date[1], date[2]),
		}
	}
	const dekads = "a; 2020-01-11 1; 2020-01-21 2; 2020-02-01 4"
	readings["dekads of the month"] = reading{content: "year,month,dekad,a\n2020,1,2,1\n2020,1,3,2\n2020,2,1,4\n", expected: dekads}
	readings["dekads of the year"] = reading{content: "year,dekad,a\n2020,2,1\n2020,3,2\n2020,4,4\n", expected: dekads}
	readings["overlapping seasons"] = reading{content: "SEAS YR a\nOND 2019 1\nNDJ 2019 2\nDJF 2020 4\n", expected: "a; 2019-11 1; 2019-12 2; 2020-01 4"}
	readings["R's printed ts"] = reading{content: "  a b\nDec 2019 1 3\nJan 2020 2 5\n", expected: "a b; 2019-12 1 3; 2020-01 2 5"}
	readings["day, month and year apart"] = reading{content: "Date a\n30 Mar 2021 1\n31 Mar 2021 2\n", expected: "a; 2021-03-30 1; 2021-03-31 2"}
	readings["month before year"] = reading{content: "Dec,2019,1\nJan,2020,2\n", expected: "s1; 2019-12 1; 2020-01 2"}
	readings["monetary aggregates"] = reading{content: "year,item,value\n2019,M1,1\n2019,M2,5\n2020,M1,2\n2020,M2,6\n", expected: "M1 M2; 2019 1 5; 2020 2 6"}
	readings["identifier written once"] = reading{content: "k,year,value\nA,2018,1\n,2019,2\n,2020,4\nB,2018,5\n,2019,6\n,2020,8\n", expected: "A B; 2018 1 5; 2019 2 6; 2020 4 8"}
	readings["date repeated as YYMMDD"] = reading{content: "code,date,a\n210330,2021-03-30,1\n210331,2021-03-31,2\n210401,2021-04-01,4\n", expected: "a; 2021-03-30 1; 2021-03-31 2; 2021-04-01 4"}
	readings["Java's time"] = reading{content: "date,a\nWed Jan 01 09:00:00 CET 2020,1\nWed Jan 01 10:00:00 CET 2020,2\n", expected: "a; 2020-01-01 09:00:00 1; 2020-01-01 10:00:00 2"}
	readings["JavaScript's time"] = reading{content: "date,a\nWed Jan 01 2020 09:00:00 GMT+0100 (CET),1\nWed Jan 01 2020 10:00:00 GMT+0100 (CET),2\n", expected: "a; 2020-01-01 09:00:00+01:00 1; 2020-01-01 10:00:00+01:00 2"}
	readings["fiscal years in the header"] = reading{content: "k,98/99,99/00,00/01\na,1,2,4\n", expected: "a; 1998 1; 1999 2; 2000 4"}
	readings["wrapped headings"] = reading{content: "k,\"Jan\n2020\",\"Feb\n2020\",\"Mar\n2020\"\na,1,[x],4\n", expected: "a; 2020-01 1; 2020-02 NaN; 2020-03 4"}
	checkReadings(t, readings)
}

func TestBoundsWithZones(t *testing.T) {
	const hours = "time,a\n2021-03-27 23:00+01:00,1\n2021-03-28 00:00+01:00,2\n2021-03-28 01:00+01:00,4\n"
	const days = "date,a\n2021-03-27 00:00+01:00,1\n2021-03-28 00:00+01:00,2\n2021-03-29 00:00+02:00,4\n"
	readings := map[string]reading{}
	for _, bound := range []string{"2021-03-28 00:00", "2021-03-28 00:00:00+01:00", "2021-03-27T23:00:00Z", "2021-03-27 18:00-05:00"} {
		readings[bound] = reading{content: hours, expected: "a; 2021-03-28 2", options: Options{From: bound, To: bound}}
	}
	readings["days"] = reading{content: days, expected: "a; 2021-03-28 2", options: Options{From: "2021-03-28 00:00+01:00", To: "2021-03-28 00:00+01:00"}}
	checkReadings(t, readings)
}
