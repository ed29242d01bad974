package file

import (
	"archive/zip"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// buildTestArchive returns an uncompressed workbook with one sheet, one shared string, and formatCode as style 1.
func buildTestArchive(t testing.TB, sheetData, properties, formatCode string) string {
	t.Helper()
	var content strings.Builder
	archive := zip.NewWriter(&content)
	for _, part := range [][2]string{
		{"_rels/.rels", `<Relationships><Relationship Type="x/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		{"xl/_rels/workbook.xml.rels", `<Relationships><Relationship Id="1" Type="x/worksheet" Target="/xl/sheet.xml"/>` +
			`<Relationship Type="x/styles" Target="styles.xml"/><Relationship Type="x/sharedStrings" Target="strings.xml"/></Relationships>`},
		{"xl/workbook.xml", `<workbook>` + properties + `<sheets><sheet name="Data" r:id="1"/></sheets></workbook>`},
		{"xl/styles.xml", `<styleSheet><numFmts><numFmt numFmtId="164" formatCode='` + formatCode + `'/></numFmts><cellXfs><xf/><xf numFmtId="164"/></cellXfs></styleSheet>`},
		{"xl/strings.xml", `<sst><si><r><t>19.</t></r><r><t>690</t></r><rPh><t>phonetic</t></rPh></si></sst>`},
		{"xl/sheet.xml", `<worksheet><sheetData>` + sheetData + `</sheetData></worksheet>`},
	} {
		writer, err := archive.CreateHeader(&zip.FileHeader{Name: part[0], Method: zip.Store})
		must(t, err)
		_, err = io.WriteString(writer, part[1])
		must(t, err)
	}
	must(t, archive.Close())
	return content.String()
}

// formatTestRows returns a header of "time" and "a", and a row of cells for each value.
func formatTestRows(cells string, values ...any) string {
	rows := `<row><c t="inlineStr"><is><t>time</t></is></c><c t="str"><v>a</v></c></row>`
	for _, value := range values {
		rows += "<row>" + fmt.Sprintf(cells, value) + "</row>"
	}
	return rows
}

func TestWorksheetCellTypes(t *testing.T) {
	build := func(properties, formatCode string, times ...any) string {
		return buildTestArchive(t, formatTestRows(`<c s="1"><v>%v</v></c><c><v>1.5</v></c>`, times...), properties, formatCode)
	}
	withLastCell := func(properties, cell string) string {
		rows := formatTestRows(`<c s="1"><v>%v</v></c><c t="str"><v>2,5</v></c>`, 43831)
		return buildTestArchive(t, rows+`<row><c><v>43832</v></c>`+cell+`</row><row><c s="1"><v>43833</v></c><c><v>3</v></c></row>`, properties, "d-mmm")
	}
	checkReadings(t, map[string]reading{
		"custom format, 1904": {content: build(`<workbookPr date1904="true"/>`, `[$-409]mmm\-yy;@`, 42369, 42400), expected: "a; 2020-01-01 1.5; 2020-02-01 1.5"},
		"no format, 1904":     {content: build(`<workbookPr date1904="1"/>`, "General", 42369, 42400, 42429, 42460, 42490, 42521, 42551, 42582), expected: "a; 2020-08-01 1.5", options: Options{From: "2020-08"}},
		"error value as text": {content: withLastCell("", `<c t="str"><v>#WERT!</v></c>`), expected: "a; 2020-01-01 2.5; 2020-01-02 NaN; 2020-01-03 3"},
		"around 1900":         {content: build("", "yyyy-mm-dd", -29, 1, 32, 61), expected: "a; 1899-12-01 1.5; 1900-01-01 1.5; 1900-02-01 1.5; 1900-03-01 1.5"},
		"elapsed time":        {content: build("", "[h]:mm:ss", 0.5, 1.25, 2), expected: "a; 43200 1.5; 108000 1.5; 172800 1.5"},
		"unit in the format":  {content: build("", `General" days"`, 1, 2, 3), expected: "a; 1 1.5; 2 1.5; 3 1.5"},
		"number as text":      {content: withLastCell("", `<c t="s"><v>0</v></c>`), expected: "a; 2020-01-01 2.5; 2020-01-02 19690; 2020-01-03 3"},
		"any error value":     {content: withLastCell("", `<c t="e"><f>X()</f><v>#BLOCKED!</v></c>`), expected: "a; 2020-01-01 2.5; 2020-01-02 NaN; 2020-01-03 3"},
		"formula gives blank": {content: withLastCell("", `<c t="str"><f>""</f><v></v></c>`), expected: "a; 2020-01-01 2.5; 2020-01-02 NaN; 2020-01-03 3"},
		"formula gives zero":  {content: withLastCell("", `<c><f>1-1</f><v>0</v></c>`), expected: "a; 2020-01-01 2.5; 2020-01-02 0; 2020-01-03 3"},
		"placeholder zero":    {content: withLastCell(`<calcPr fullCalcOnLoad="1"/>`, `<c><f>1+1</f><v>0</v></c>`), expected: "!cell B3 has a formula with no stored value"},
		"empty sheet":         {content: buildTestArchive(t, "", "", ""), expected: "!it has no rows of numbers"},
		"unknown string":      {content: withLastCell("", `<c t="s"><v>7</v></c>`), expected: "!does not exist"},
		"mismatched tag":      {content: withLastCell("", `<c><v>1</c>`), expected: "!corrupt: xl/sheet.xml: XML syntax error"},
		"changed digit":       {content: strings.Replace(build("", "d-mmm", 43831, 43832), "43832", "43833", 1), expected: "!checksum error"},
	})
}

func TestParquetMetadata(t *testing.T) {
	type row struct {
		A     float64 `parquet:"a"`
		Index int64   `parquet:"key"`
	}
	build := func(numpyType string, first int64) string {
		var content strings.Builder
		metadata := `{"index_columns": ["key"], "columns": [{"field_name": "key", "numpy_type": "` + numpyType + `"}]}`
		must(t, parquet.Write(&content, []row{{1, first}, {5, first + 1}}, parquet.KeyValueMetadata("pandas", metadata)))
		return content.String()
	}
	// The expected dates are pandas' Period(ordinal=n, freq=f).start_time.
	checkReadings(t, map[string]reading{
		"integers":        {content: build("int64", 7), expected: "a; 7 1; 8 5"},
		"business days":   {content: build("period[B]", 10441), expected: "a; 2010-01-08 1; 2010-01-11 5"},
		"weeks":           {content: build("period[W-WED]", 2088), expected: "a; 2009-12-31 1; 2010-01-07 5"},
		"hours":           {content: build("period[h]", 350760), expected: "a; 2010-01-06 00:00:00 1; 2010-01-06 01:00:00 5"},
		"years":           {content: build("period[Y-DEC]", 40), expected: "a; 2010 1; 2011 5"},
		"fiscal years":    {content: build("period[Y-JUN]", 40), expected: "a; 2009-07 1; 2010-07 5"},
		"fiscal quarters": {content: build("period[Q-NOV]", 160), expected: "a; 2009-12 1; 2010-03 5"},
		"durations":       {content: build("timedelta64[ms]", 500), expected: "a; 0.5 1; 0.501 5"},
		"unknown period":  {content: build("period[eon]", 1), expected: `!its type "period[eon]" is unknown`},
	})
}

func TestUnsupportedFormatsAreNamed(t *testing.T) {
	checkReadings(t, map[string]reading{
		"Stata 118": {content: "<stata_dta><header><release>118</release>", expected: "!a Stata .dta file"},
		"Feather":   {content: "ARROW1\x00\x00", expected: "!an Arrow or Feather file"},
		"HDF5":      {content: "\x89HDF\r\n\x1a\n", expected: "!an HDF5 or NetCDF file"},
		"xls":       {content: "\xd0\xcf\x11\xe0\xa1\xb1", expected: "!an old .xls workbook"},
		"R":         {content: gzipped("X\n\x00\x00\x00\x03"), expected: "!an R data file"},
	})
}

func TestParquetFromSpreadsheetFrame(t *testing.T) {
	var content strings.Builder
	schema := parquet.NewSchema("frame", parquet.Group{"date": parquet.Optional(parquet.String()), "('gdp', 'US')": parquet.Optional(parquet.Leaf(parquet.DoubleType))})
	rows := []map[string]any{{"date": "2020-01", "('gdp', 'US')": 1.5}, {"date": "2020-02", "('gdp', 'US')": 2.5}, {}}
	must(t, parquet.Write(&content, rows, schema, parquet.KeyValueMetadata("pandas", `{"column_indexes": [{}, {}]}`)))
	checkReadings(t, map[string]reading{"column levels and an empty row": {content: content.String(), expected: "gdp_US; 2020-01 1.5; 2020-02 2.5"}})
}
