package file

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"gonum.org/v1/gonum/mat"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func written(t testing.TB, table Table, format Format) string {
	t.Helper()
	var b strings.Builder
	must(t, table.Write(&b, format))
	return b.String()
}

func npyFile[T any](dtype, fortran, shape string, values ...T) string {
	var order binary.ByteOrder = binary.LittleEndian
	if dtype[0] == '>' {
		order = binary.BigEndian
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", dtype, fortran, shape)
	data, _ := binary.Append([]byte(npyMagic+"\x01\x00"+string([]byte{byte(len(header)), 0})+header), order, values)
	return string(data)
}

func TestNPY(t *testing.T) {
	const expected = "s1 s2 s3; 1 1 -2 3; 2 4 5 6"
	var reference strings.Builder
	must(t, npy.Write(&reference, mat.NewDense(2, 3, []float64{1, -2, 3, 4, 5, 6})))
	checkReadings(t, map[string]reading{
		"float64":    {content: reference.String(), expected: expected},
		"gzip":       {content: gzipped(reference.String()), expected: expected},
		"float32":    {content: npyFile[float32]("<f4", "False", "(2, 3)", 1, -2, 3, 4, 5, 6), expected: expected},
		"float16":    {content: npyFile[uint16]("<f2", "False", "(2, 3)", 0x3c00, 0xc000, 0x4200, 0x4400, 0x4500, 0x4600), expected: expected},
		"big-endian": {content: npyFile[int16](">i2", "False", "(2, 3)", 1, -2, 3, 4, 5, 6), expected: expected},
		"Fortran":    {content: npyFile[int64]("<i8", "True", "(2, 3)", 1, 4, -2, 5, 3, 6), expected: expected},
		"vector":     {content: npyFile[uint8]("|u1", "False", "(2,)", 200, 7), expected: "s1; 1 200; 2 7"},
		"runs":       {content: npyFile[int8]("|i1", "True", "(2, 2, 2)", 1, 5, 3, 7, 2, 6, 4, 8), expected: "s1 s2; 1 1 2; 2 3 4 //; 3 5 6; 4 7 8"},
		"options":    {content: reference.String(), expected: "s3 s2; 2 6 NaN", options: Options{From: "2", NA: []string{"5"}, Columns: []string{"s3", "s2"}}},
		"huge":       {content: npyFile[float64]("<f8", "False", "(4000000000, 4000000000)", 1), expected: "!declares a shape of (4000000000, 4000000000)"},
		"cut":        {content: reference.String()[:reference.Len()-1], expected: "!but the file has only"},
		"complex":    {content: npyFile[float64]("<c16", "False", "(1,)", 1, 2), expected: `!type "<c16"`},
		"no rows":    {content: npyFile[float64]("<f8", "False", "(0, 3)"), expected: "!it is empty"},
		"infinite":   {content: npyFile("<f8", "False", "(1, 2)", 1, math.Inf(1)), expected: `!series "s2" is infinite in row 1`},
		"corrupt":    {content: npyMagic + "\x01\x00\x10\x00{'descr'", expected: "!header is corrupt"},
	})
}

func TestNPYIsWrittenInBlocks(t *testing.T) {
	whole := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	var b bytes.Buffer
	must(t, WriteNPYHeader(&b, 3, 2))
	must(t, WriteNPYRows(&b, whole.Slice(0, 2, 1, 3).(*mat.Dense)))
	must(t, WriteNPYRows(&b, mat.NewDense(1, 2, []float64{7, 8})))
	var got mat.Dense
	must(t, npy.Read(&b, &got))
	if !mat.Equal(&got, mat.NewDense(3, 2, []float64{2, 3, 5, 6, 7, 8})) {
		t.Errorf("got %v", got)
	}
}

func newTestWorkbook(t testing.TB) string {
	book := excelize.NewFile()
	must(t, book.SetCellStr("Sheet1", "A1", "About these data"))
	_, err := book.NewSheet("Data")
	must(t, err)
	rounded, err := book.NewStyle(&excelize.Style{NumFmt: 9}) // a whole percentage
	must(t, err)
	must(t, book.SetCellStr("Data", "B1", "A title"))
	must(t, book.SetSheetRow("Data", "B3", &[]string{"Stichtag", "a", "b"}))
	for k := range 300 {
		row := []any{time.Date(2020, 1, 1+k, 0, 0, 0, 0, time.UTC), 0.123456789, "1,5"}
		must(t, book.SetSheetRow("Data", fmt.Sprint("B", k+4), &row))
	}
	must(t, book.SetCellStyle("Data", "C4", "C303", rounded))
	content, err := book.WriteToBuffer()
	must(t, err)
	return content.String()
}

func TestXLSX(t *testing.T) {
	content := newTestWorkbook(t)
	checkReadings(t, map[string]reading{
		"first rows": {content: content, expected: "a b; 2020-01-01 0.123456789 1.5", options: Options{To: "2020-01-01"}},
		"last rows":  {content: content, expected: "a b; 2020-10-26 0.123456789 1.5", options: Options{From: "2020-10-26", Sheet: "data"}},
		"cover":      {content: content, expected: "!no rows of numbers", options: Options{Sheet: "1"}},
		"no sheet":   {content: content, expected: `!no sheet "x"; there are Sheet1, Data`, options: Options{Sheet: "x"}},
		"cut":        {content: content[:len(content)/2], expected: "!cannot be read as an xlsx workbook"},
	})
}

func TestParquet(t *testing.T) {
	type row struct {
		A    *float32  `parquet:"a,optional"`
		B    int64     `parquet:"b,decimal(2:18)"`
		C    uint32    `parquet:"c"`
		D    bool      `parquet:"d"`
		When time.Time `parquet:"__index_level_0__,timestamp(millisecond)"`
	}
	half := float32(0.5)
	var b strings.Builder
	must(t, parquet.Write(&b, []row{{&half, -125, 1 << 31, true, time.Unix(0, 0)}, {nil, 3, 2, false, time.Unix(86400, 0)}}))
	checkReadings(t, map[string]reading{
		"types": {content: b.String(), expected: "a b c d; 1970-01-01 0.5 -1.25 2.147483648e+09 1; 1970-01-02 NaN 0.03 2 0"},
		"cut":   {content: b.String()[:b.Len()-20], expected: "!corrupt"},
	})
}

func TestParquetFromPandas(t *testing.T) {
	type row struct {
		A     float64 `parquet:"a"`
		Index int64   `parquet:"__index_level_0__"`
	}
	saved := func(dtype string) string {
		var b strings.Builder
		hints := `{"columns": [{"field_name": "__index_level_0__", "numpy_type": "` + dtype + `", "metadata": null}]}`
		must(t, parquet.Write(&b, []row{{1, 200}, {2, 201}, {3, 203}}, parquet.KeyValueMetadata("pandas", hints)))
		return b.String()
	}
	checkReadings(t, map[string]reading{
		"rows dropped": {content: saved("int64"), expected: "a; 200 1; 201 2; 203 3"},
		"quarters":     {content: saved("period[Q-DEC]"), expected: "a; 2020 Q1 1; 2020 Q2 2; 2020 Q4 3"},
	})
}

func awkwardTable() Table {
	return Table{[]Column{
		Text("name", []string{"=1+1", "日本,\"x\"", "-5"}), Floats("value", []float64{0.1, math.NaN(), 1234567.125}), Ints("@n", []int{1, -20, 3}),
	}}
}

func TestTextFormats(t *testing.T) {
	for format, expected := range map[Format]string{
		CSV:     "name,value,'@n\n'=1+1,0.1,1\n\"日本,\"\"x\"\"\",,-20\n-5,1234567.125,3\n",
		Aligned: "name        value   @n\n=1+1          0.1    1\n日本,\"x\"        -  -20\n-5        1234567    3\n",
	} {
		if got := written(t, awkwardTable(), format); got != expected {
			t.Errorf("%s: got\n%swant\n%s", format, got, expected)
		}
	}
	var rows []struct {
		Name  string
		Value *float64
	}
	must(t, json.Unmarshal([]byte(written(t, awkwardTable(), JSON)), &rows))
	if len(rows) != 3 || rows[1].Name != "日本,\"x\"" || rows[1].Value != nil || *rows[2].Value != 1234567.125 {
		t.Errorf("got %+v", rows)
	}
	if err := (Table{[]Column{Ints("a", []int{1}), Ints("b", nil)}}).Write(io.Discard, CSV); err == nil {
		t.Error("columns of different lengths were written")
	}
}

func TestNamesNeverBecomeFormulas(t *testing.T) {
	book, err := excelize.OpenReader(strings.NewReader(written(t, awkwardTable(), XLSX)))
	must(t, err)
	formula, err := book.GetCellFormula("Sheet1", "A2")
	must(t, err)
	if text, _ := book.GetCellValue("Sheet1", "A2"); formula != "" || text != "=1+1" {
		t.Errorf("got the formula %q and the text %q", formula, text)
	}
}
