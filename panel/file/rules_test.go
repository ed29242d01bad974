package file

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// repeatRow returns count lines made from the row numbers 0, 1 and so on.
func repeatRow(count int, formatRow func(k int) string) string {
	var text strings.Builder
	for k := range count {
		text.WriteString(formatRow(k) + "\n")
	}
	return text.String()
}

func TestDatesAlongHeader(t *testing.T) {
	readings := map[string]reading{}
	for name, content := range map[string]string{
		"newest first":        "geo,2003,2002,2001\na,3,2,1\nb,6,5,4\n",
		"total column":        "geo,2001,2002,2003,Total\na,1,2,3,6\nb,4,5,6,15\n",
		"R's names":           "geo,X2001,X2002,X2003\na,1,2,3\nb,4,5,6\n",
		"data bank's names":   "geo,2001 [YR2001],2002 [YR2002],2003 [YR2003]\na,1,2,3\nb,4,5,6\n",
		"flagged years":       "geo;2001;2002r;2003 (p)\na;1;2 b;3*\nb;4;5;6 e\n",
		"fiscal years":        "geo,FY2001,FY2002,FY2003\na,1,2,3\nb,4,5,6\n",
		"split fiscal years":  "geo,2001/02,2002/03,2003/04\na,1,2,3\nb,4,5,6\n",
		"flag columns":        "geo,2001,,2002,,2003,\na,1,,2,p,3,p\nb,4,,5,,6,\n",
		"padded title rows":   "Source,A bureau,,\nUpdated,2020-01-15,,\n,,,\ngeo,2001,2002,2003\na,1,2,3\nb,4,5,6\n",
		"empty first and end": "geo,code,2001,2002,2003\ny,Y,,,\na,A,1,2,3\nb,B,4,5,6\nz,Z,,,\n",
		"section headings":    "geo,2001,2002,2003\nNorth,,,\na,1,2,3\nSouth,,,\nb,4,5,6\n",
		"footnotes":           "geo,2001,2002,2003\na,1,2,3\nb,4,5,6\n1,A first remark.,,\n2,A second remark.,,\n",
		"update column":       "geo,last update,2001,2002,2003\na,2020-01-15,1,2,3\nb,2020-01-15,4,5,6\n",
		"dashes for units":    "geo,2001,2002,2003\n,-,-,-\na,1,2,3\nb,4,5,6\n",
		"remark column":       "geo,2001,2002,2003,note\na,1,2,3,x\nz,,,,x\nb,4,5,6,x\n",
		"units row":           "geo,2001,2002,2003\n,percent,,\na,1,2,3\nb,4,5,6\n",
	} {
		readings[name] = reading{content: content, expected: "a b; 2001 1 4; 2002 2 5; 2003 3 6"}
	}
	const months = "a b; 2019-11 1 5; 2019-12 2 6; 2020-01 3 7; 2020-02 4 8"
	const values = "a,1,2,3,4\nb,5,6,7,8\n"
	for name, content := range map[string]string{
		"years over months":  ",2019,,2020,\nk,Nov,Dec,Jan,Feb\n" + values,
		"years repeated":     "year,2019,2019,2020,2020\nmonth,11,12,1,2\n" + values,
		"months over years":  ",Nov,Dec,Jan,Feb\nk,2019,2019,2020,2020\n" + values,
		"numeric months":     "k,201911,201912,202001,202002\n" + values,
		"years among months": "k,2019M11,2019M12,2019,2020M01,2020M02\na,1,2,9,3,4\nb,5,6,9,7,8\n",
	} {
		readings[name] = reading{content: content, expected: months}
	}
	readings["quarters"] = reading{content: ",2019,,2020,\nk,III,IV,I,II\n" + values, expected: "a b; 2019 Q3 1 5; 2019 Q4 2 6; 2020 Q1 3 7; 2020 Q2 4 8"}
	readings["five-year steps"] = reading{content: "k,1990,1995,2000\na,1,2,3\nb,4,5,6\n", expected: "a b; 1990 1 4; 1995 2 5; 2000 3 6"}
	readings["stated identifier"] = reading{content: "name,code,2001,2002,2003\nChad,TCD,1,2,3\nPeru,PER,4,5,6\n", expected: "TCD PER; 2001 1 4; 2002 2 5; 2003 3 6", options: Options{ID: []string{"code"}}}
	readings["vintages"] = reading{content: "date,2020-03-01,2020-04-01,2020-05-01\n2019-12,1,2,3\n2020-01,4,5,6\n", expected: "2020-03-01 2020-04-01 2020-05-01; 2019-12 1 2 3; 2020-01 4 5 6"}
	readings["bad cell"] = reading{content: "k,2001,2002,2003\na,1,2,3\nb,4,oops,6\n", expected: `!line 3, column 3 (2002): "oops" is not a number`}
	checkReadings(t, readings)
}

func TestSeriesInRows(t *testing.T) {
	const length = 14
	formatRows := func(header string, getValue func(series, k int) string) string {
		return header + repeatRow(3, func(series int) string {
			return fmt.Sprint("H", series) + strings.ReplaceAll(repeatRow(length, func(k int) string { return "," + getValue(series, k) }), "\n", "")
		})
	}
	header := "V1" + strings.ReplaceAll(repeatRow(length, func(k int) string { return fmt.Sprint(",V", k+2) }), "\n", "") + "\n"
	levels := func(series, k int) string { return fmt.Sprint(100*series + k*k%7) }
	noise := func(series, k int) string { return fmt.Sprint((series*5 + k*k*3 + series*k) % 7) }
	firstRows := Options{To: "2"}
	checkReadings(t, map[string]reading{
		"numbered columns":    {content: formatRows(header, levels), expected: "H0 H1 H2; 1 0 100 200; 2 1 101 201", options: firstRows},
		"no header":           {content: formatRows("", levels), expected: "H0 H1 H2; 1 0 100 200; 2 1 101 201", options: firstRows},
		"short row":           {content: formatRows(header, levels) + "H3,300,301\n", expected: "H0 H1 H2 H3; 2 1 101 201 301; 3 4 104 204 NaN", options: Options{From: "2", To: "3"}},
		"ambiguous":           {content: formatRows(header, noise), expected: "!set Transpose if each row is a series, or Index to 1"},
		"rows named as times": {content: strings.ReplaceAll(formatRows(header, noise), "H", "t"), expected: "V2; t0 0; t1 5; t2 3", options: Options{Columns: []string{"V2"}}},
		"rows are times":      {content: formatRows(header, noise), expected: "V2; H0 0; H1 5; H2 3", options: Options{Index: "1", Columns: []string{"V2"}}},
		"stated":              {content: formatRows(header, noise), expected: "H0 H1 H2; 1 0 5 3; 2 3 2 1", options: Options{Transpose: true, To: "2"}},
		"bare matrix":         {content: "1.5,2,3\n4,5,7\n", expected: "s1 s2; 1 1.5 4; 2 2 5; 3 3 7", options: Options{Transpose: true}},
		"times in header":     {content: "channel,0.0,0.5,1.0\nFz,1,2,3\nCz,4,5,7\n", expected: "Fz Cz; 0 1 4; 0.5 2 5; 1 3 7", options: Options{Transpose: true, Header: HasHeader}},
		"words in header":     {content: "gene,early,mid,late\ng1,1,2,3\ng2,4,5,7\n", expected: "g1 g2; early 1 4; mid 2 5; late 3 7", options: Options{Transpose: true}},
		"array":               {content: npyFile[int8]("|i1", "False", "(2, 1, 2)", 1, 2, 3, 4), expected: "s1; 1 1; 2 2 //; 3 3; 4 4", options: Options{Transpose: true}},
		"tsf, undated":        {content: "@relation r\n@attribute series_name string\n@data\nT1:1,?,3\nT2:4,5\n", expected: "T1 T2; 1 1 4; 2 NaN 5; 3 3 NaN"},
	})
}

func TestYearByPeriodGrid(t *testing.T) {
	const quarters = "value; 2001 Q1 1; 2001 Q2 2; 2001 Q3 3; 2001 Q4 4; 2002 Q1 5; 2002 Q2 6"
	checkReadings(t, map[string]reading{
		"quarters":        {content: "Year,Q1,Q2,Q3,Q4,Annual\n2001,1,2,3,4,10\n2002,5,6,,,\n", expected: quarters},
		"R's print":       {content: "     Qtr1 Qtr2 Qtr3 Qtr4\n2001 1 2 3 4\n2002 5 6 NA NA\n", expected: quarters},
		"years as header": {content: "Quarter,2002,2001,2000\nQ1,5,1,\nQ2,6,2,\nQ3,,3,\nQ4,,4,\n", expected: quarters},
		"identifiers":     {content: "state,year,Q1,Q2,Q3,Q4\na,2001,1,2,3,4\nb,2001,5,6,7,8\n", expected: "a b; 2001 Q1 1 5; 2001 Q2 2 6; 2001 Q3 3 7; 2001 Q4 4 8"},
		"stated index":    {content: "Year,Q1,Q2,Q3,Q4\n2001,1,2,3,4\n2002,5,6,7,8\n", expected: "Q1 Q2 Q3 Q4; 2001 1 2 3 4; 2002 5 6 7 8", options: Options{Index: "Year"}},
		"seasons after":   {content: "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec,J-D,DJF\n2001,1,2,3,4,5,6,7,8,9,10,11,12,6.5,***\n2002,13,***,***,***,***,***,***,***,***,***,***,***,***,***\n", expected: "value; 2001-12 12; 2002-01 13", options: Options{From: "2001-12"}},
	})
}

func TestDateFormats(t *testing.T) {
	days := func(format string) string {
		return repeatRow(40, func(k int) string {
			return time.Date(2019, 12, 1+k, 0, 0, 0, 0, time.UTC).Format(format) + fmt.Sprint(k*k%11, ".5")
		})
	}
	readings := map[string]reading{}
	for name, content := range map[string]string{
		"parts, no header":    days("2006 1 2 "),
		"one-letter parts":    "Y,M,D,s1\n" + days("2006,1,2,"),
		"day of year":         "year,doy,s1\n" + days("2006,002,"),
		"day of year as day":  "year,day,s1\n" + days("2006,002,"),
		"ordinal date":        "date,s1\n" + days("2006002,"),
		"unnamed, second":     "station,when,s1\n" + days("7,20060102,"),
		"date twice":          "date,key,s1\n" + days("2006-01-02,20060102,"),
		"release date first":  "released,date,s1\n" + days("2021-01-02,2006-01-02,"),
		"intervals":           "period,s1\n" + days("2006-01-02 00:00 - 2006-01-02 00:00,"),
		"comment with a rule": "# date,s1\n# ------\n" + days("2006-01-02,"),
	} {
		readings[name] = reading{content: content, expected: "s1; 2019-12-31 9.5; 2020-01-01 4.5", options: Options{From: "2019-12-31", To: "2020-01-01"}}
	}
	for name, r := range map[string][2]string{
		"fiscal years":        {"year,a\n2011-12,1\n2012-13,2\n", "a; 2011 1; 2012 2"},
		"quarter, then year":  {"period,a\nQ4 FY2020,1\nQ1 FY2021,2\n", "a; 2020 Q4 1; 2021 Q1 2"},
		"fiscal year, parts":  {"year,quarter,a\n2015-16,Q4,1\n2016-17,Q1,2\n", "a; 2015 Q4 1; 2016 Q1 2"},
		"trimesters":          {"periodo,a\n2020T4,1\n2021T1,2\n", "a; 2020 Q4 1; 2021 Q1 2"},
		"annual average":      {"year,period,a\n2020,M12,1\n2020,M13,9\n2021,M01,2\n", "a; 2020-12 1; 2021-01 2"},
		"hourly serial dates": {"time,a\n44864,1\n44864.0416666667,5\n44864.0833333333,3\n", "a; 2022-10-30 00:00:00 1; 2022-10-30 01:00:00 5; 2022-10-30 02:00:00 3"},
		"timedelta":           {"time,a\n0 days 12:00:00,1\n1 days 12:00:00,2\n", "a; 43200 1; 129600 2"},
		"fiscal century":      {"year,a\n1998/99,1\n1999/00,2\n2000/01,3\n", "a; 1998 1; 1999 2; 2000 3"},
		"fiscal quarters":     {"period,a\nFY20 Q4,1\nFY21 Q1,2\n", "a; 2020 Q4 1; 2021 Q1 2"},
		"months, not fiscal":  {"date,a\n2000-01,1\n2000-02,2\n", "a; 2000-01 1; 2000-02 2"},
		"flagged months":      {"date,a\n2020 Jan,1\n2020 Feb (r),2\n2020 Mar p,3\n", "a; 2020-01 1; 2020-02 2; 2020-03 3"},
		"ISO week 53":         {"year,week,a\n2020,52,1\n2020,53,2\n2021,1,3\n", "a; 2020-12-21 1; 2020-12-28 2; 2021-01-04 3"},
		"MMWR, no week 53":    {"year,week,a\n2015,51,1\n2015,52,2\n2016,1,3\n", "a; 2015-12-20 1; 2015-12-27 2; 2016-01-03 3"},
		"always 53 weeks":     {"year,week,a\n2018,52,1\n2018,53,2\n2019,1,3\n", "a; 2018-12-24 1; 2018-12-31 2; 2019-01-01 3"},
		"week 0":              {"year,week,a\n2018,53,1\n2019,0,2\n2019,1,3\n", "a; 2018-12-31 1; 2019-01-01 2; 2019-01-07 3"},
		"year and week":       {"yearweek,a\n201452,1\n201453,2\n201501,3\n", "a; 2014-12-21 1; 2014-12-28 2; 2015-01-04 3"},
		"decimal year too":    {"year,month,decimal date,a\n2020,1,2020.04,1\n2020,2,2020.12,5\n2020,3,2020.21,3\n", "a; 2020-01 1; 2020-02 5; 2020-03 3"},
		"hour intervals":      {"date,hour,a\n2020-01-13,00:00-01:00,1\n2020-01-13,01:00-02:00,2\n", "a; 2020-01-13 00:00:00 1; 2020-01-13 01:00:00 2"},
		"elapsed time":        {"time,a\n00:00:00,1\n18:00:00,2\n36:00:00,3\n", "a; 0 1; 64800 2; 129600 3"},
		"years and quarters":  {"t,a\n2019,9\n2020,9\n2019 Q4,1\n2020 Q1,2\n2020 Q2,3\n", "a; 2019 Q4 1; 2020 Q1 2; 2020 Q2 3"},
		"own frequencies":     {"t,a,b\n2020 Q1,7,9\n2020 JAN,,1\n2020 FEB,,2\n2020 MAR,,3\n", "a b; 2020-01 7 1; 2020-02 NaN 2; 2020-03 NaN 3"},
		"scale suffix":        {"date,a\n2020-01,1\n2020-02,2 bn\n2020-03,3\n", `!"2 bn" is not a number`},
	} {
		readings[name] = reading{content: r[0], expected: r[1]}
	}
	checkReadings(t, readings)
}

func TestHeaderAttributes(t *testing.T) {
	const data, expected = "2020-01-01,1,2\n2020-02-01,3,4\n", "a b; 2020-01-01 1 2; 2020-02-01 3 4"
	checkReadings(t, map[string]reading{
		"names first":    {content: ",a,b\nUnit,EUR,USD\nDecimals,4,2\nLast update,2021-02-15,2021-02-16\n" + data, expected: expected},
		"names last":     {content: ",Jobs,Hours\nUnit,000,000\nCollection Month,1,1\nNo. Obs,2,2\nSeries ID,a,b\n" + data, expected: expected},
		"names between":  {content: "Title,Jobs,Hours\nCDID,a,b\nPreUnit,,\nUnit,m,k\nNext release,soon,later\nImportant notes,,\n" + data, expected: expected},
		"time period":    {content: "Series Description,Jobs,Hours\nUnit:,Percent,Percent\nMultiplier:,1,1\nTime Period,a,b\n" + data, expected: expected},
		"unknown label":  {content: ",a,b\nunit,m,m\ncategory,x,y\n" + data, expected: expected},
		"period end":     {content: ",Group,Group\nPeriod end,a,b\n" + data, expected: expected},
		"index base":     {content: ",a,b\n,2020=100,in %\n" + data, expected: expected},
		"column remarks": {content: "date,a,b\n" + data + ",last value estimated,\n", expected: expected},
	})
}

func TestLongTables(t *testing.T) {
	const expected = "a b; 2020-01 1 3; 2020-02 2 4"
	const duplicated = "date,k,v\n2020-01,a,1\n2020-01,b,3\n2020-02,a,2\n2020-02,b,4\n2020-02,b,\n2020-02,b,6\n"
	const subjects = "subject,time,v\n1,1,1\n1,2,2\n1,3,2\n2,1,3\n2,2,4\n2,3,1\n"
	checkReadings(t, map[string]reading{
		"date once":           {content: "date,k,v\n2020-01,a,1\n,b,3\n2020-02,a,2\n,b,4\n", expected: expected},
		"SDMX":                {content: "geo,TIME_PERIOD,OBS_VALUE,CONF\na,2020-01,1,0.5\na,2020-02,2,0.1\nb,2020-01,3,0.2\nb,2020-02,4,0.7\n", expected: expected},
		"subject as topic":    {content: "SUBJECT,TIME,Value\na,2020-01,1\na,2020-02,2\nb,2020-01,3\nb,2020-02,4\n", expected: expected},
		"several frequencies": {content: "k,freq,TIME,Value\na,A,2020,9\na,M,2020-01,1\na,M,2020-02,2\nb,Q,2020-Q1,9\nb,M,2020-01,3\nb,M,2020-02,4\n", expected: expected},
		"stated columns":      {content: "date,g,k,n,v\n2020-01,x,a,7,1\n2020-02,x,a,8,2\n2020-01,y,b,9,3\n2020-02,y,b,7,4\n", expected: expected, options: Options{ID: []string{"k"}, Value: []string{"5"}}},
		"shuffled integers":   {content: "date,p,q,v\n2020-02,1,2,4\n2020-01,1,1,1\n2020-01,2,1,5\n2020-02,2,2,8\n2020-01,1,2,3\n2020-02,2,1,6\n2020-02,1,1,2\n2020-01,2,2,7\n", expected: "1_1 2_2; 2020-01 1 7; 2020-02 2 8", options: Options{Columns: []string{"1_1", "2_2"}}},
		"undated":             {content: "k,v\na,1\nb,3\na,2\nb,4\n", expected: "a b; 1 1 3; 2 2 4", options: Options{ID: []string{"k"}}},
		"unbalanced integers": {content: "date,p,q,y\n" + repeatRow(47, func(k int) string { return fmt.Sprintf("2020-%02d,%d,%d,%d", 1+k/4, k/2%2, k%2, k*k%5) }), expected: "0_0 0_1 1_0; 2020-12 1 0 1", options: Options{From: "2020-12"}},
		"no identifier":       {content: "ticker,date,v\n" + repeatRow(6, func(k int) string { return fmt.Sprintf("%c,2020-0%d,1", 'a'+k/3, k+1) }), expected: "v; 2020-03 1; 2020-04 1", options: Options{ID: []string{"none"}, From: "2020-03", To: "2020-04"}},
		"duplicates":          {content: duplicated, expected: "!2020-02 for b (line 7); set Duplicates to sum, mean or last"},
		"sum":                 {content: duplicated, expected: "a b; 2020-01 1 3; 2020-02 2 10", options: Options{Duplicates: SumDuplicates}},
		"mean":                {content: duplicated, expected: "a b; 2020-01 1 3; 2020-02 2 5", options: Options{Duplicates: MeanDuplicates}},
		"last, wide":          {content: "date,a,b\n2020-02,9,4\n2020-01,1,3\n2020-02,2,\n", expected: expected, options: Options{Duplicates: LastDuplicate}},
		"unknown method":      {content: duplicated, expected: "!Duplicates is max; it must be sum, mean or last", options: Options{Duplicates: "max"}},
		"unknown identifier":  {content: duplicated, expected: `!ID is "x"; it must be the name of a column`, options: Options{ID: []string{"x"}}},
		"subjects as series":  {content: subjects, expected: "1 2; 1 1 3; 2 2 4; 3 2 1", options: Options{Runs: "none"}},
		"one run":             {content: "trial,v\n1,1\n1,5\n1,2\n2,4\n2,4\n2,3\n", expected: "v; 1 1; 2 5; 3 2; 4 4; 5 4; 6 3", options: Options{Runs: "none"}},
		"one run, restarts":   {content: "time,v\n0,1\n1,5\n2,2\n0,4\n1,4\n2,3\n", expected: "v; 0 1; 1 5; 2 2; 0 4; 1 4; 2 3", options: Options{Runs: "none"}},
	})
}

func TestClockChangesInLocalTime(t *testing.T) {
	for _, test := range []struct {
		name, zone, start string
		hourCount         int
		formatRows        func(local time.Time, k int) string
	}{
		{"a year in Europe", "Europe/Berlin", "2022-01-01", 365 * 24, nil},
		{"spring in America", "America/Chicago", "2021-03-12", 96, nil},
		{"autumn in Australia", "Australia/Sydney", "2021-04-02", 96, nil},
		{"hour ending", "America/New_York", "2021-11-05", 96, func(local time.Time, k int) string {
			naive, _ := time.Parse(time.DateTime, local.Format(time.DateTime))
			return fmt.Sprintf("%s,x,%d.5", naive.Add(time.Hour).Format(time.DateTime), k)
		}},
		{"long table", "Europe/London", "2021-10-29", 96, func(local time.Time, k int) string {
			return fmt.Sprintf("%[1]s,x,%[2]d.5\n%[1]s,y,0.5", local.Format(time.DateTime), k)
		}},
		{"empty skipped hour", "Europe/Berlin", "2021-03-26", 96, func(local time.Time, k int) string {
			if local.Day() == 28 && local.Hour() == 3 {
				return fmt.Sprintf("2021-03-28 02:00:00,x,\n%s,x,%d.5", local.Format(time.DateTime), k)
			}
			return fmt.Sprintf("%s,x,%d.5", local.Format(time.DateTime), k)
		}},
	} {
		location, err := time.LoadLocation(test.zone)
		must(t, err)
		start, err := time.ParseInLocation(time.DateOnly, test.start, location)
		must(t, err)
		p, err := read("time,k,load\n"+repeatRow(test.hourCount, func(k int) string {
			local := start.Add(time.Duration(k) * time.Hour)
			if test.formatRows != nil {
				return test.formatRows(local, k)
			}
			return fmt.Sprintf("%s,x,%d.5", local.Format(time.DateTime), k)
		}), Options{})
		must(t, err)
		regular, notes := p.Regular()
		if rowCount, _ := regular.Dims(); rowCount != test.hourCount || notes != nil {
			t.Fatalf("%s: %d rows with notes %v, expected %d", test.name, rowCount, notes, test.hourCount)
		}
		for k := range test.hourCount {
			expectedLabel := start.Add(time.Duration(k) * time.Hour).Format(time.DateTime)
			if p.Values.At(k, 0) != float64(k)+0.5 || test.name != "hour ending" && p.Label(k) != expectedLabel {
				t.Fatalf("%s: row %d is %v at %s, expected it at %s", test.name, k, p.Values.At(k, 0), p.Label(k), expectedLabel)
			}
		}
	}
	checkReadings(t, map[string]reading{
		"not a clock change": {content: "time,v\n2021-07-04 01:00,1\n2021-07-04 02:00,2\n2021-07-04 02:00,3\n2021-07-04 03:00,4\n", expected: "!duplicate dates"},
	})
}
