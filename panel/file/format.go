package file

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/varfit/varfit/internal/option"
)

// signatureLength is how many leading bytes identify a binary format.
const signatureLength = 64

// unsupportedFormats are recognized only so that the error can name them. The patterns match
// the leading bytes, each taken as one Latin-1 character.
var unsupportedFormats = []struct{ name, pattern string }{
	{"an old .xls workbook, or has a password", `^\xd0\xcf\x11\xe0`},
	{"a Stata .dta file", `^<stata_dta>|^[\x66-\x73][\x01\x02]\x01[\x00\x01]`},
	{"a MATLAB .mat file", `^MATLAB \d\.\d MAT-file`},
	{"a SAS data set", `^\x00{12}\xc2\xea\x81\x60|^HEADER RECORD\*{7}`},
	{"an SPSS .sav file", `^\$FL[23]`},
	{"an EViews workfile", `^(New MicroTSP Workfile|EViews File)`},
	{"an R data file", `^(RD[XAB][23]\n|X\n\x00\x00\x00)`},
	{"an HDF5 or NetCDF file", `^(\x89HDF|CDF[\x01\x02\x05])`},
	{"an Arrow or Feather file", `^(ARROW1|FEA1)\x00`},
	{"a Python pickle", `^\x80[\x02-\x05]`},
	{"an SQLite database", `^SQLite format 3\x00`},
	{"a PDF document", `^%PDF-`},
}

// readGrid identifies the format of src by its content, and reads its cells.
func readGrid(ctx context.Context, src source, o *Options, report *Report) (*grid, error) {
	switch signature := readPrefix(src, signatureLength); {
	case strings.HasPrefix(signature, "PK\x03\x04"):
		return readXLSX(ctx, src, o, report)
	case o.Sheet != "":
		return nil, &option.Error{Field: "Sheet", Value: o.Sheet, Constraint: "applies only to xlsx workbooks, and this is not one"}
	case strings.HasPrefix(signature, "PAR1") && hasControlBytes(readPrefix(src, 16)):
		report.addFact("Parquet")
		return recoverParquet(func() (*grid, error) { return readParquet(ctx, src, o) })
	case isTSF(src):
		report.addFact("Monash .tsf")
		return readTSF(ctx, src, o)
	default:
		if err := rejectUnsupportedFormat(signature); err != nil {
			return nil, err
		}
		return readText(ctx, src, o)
	}
}

func hasControlBytes(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r < '\t' || r == '\x15' })
}

func rejectUnsupportedFormat(signature string) error {
	characters := make([]rune, len(signature))
	for i := range len(signature) {
		characters[i] = rune(signature[i])
	}
	for _, format := range unsupportedFormats {
		if regexp.MustCompile(format.pattern).MatchString(string(characters)) {
			return fmt.Errorf("it is %s, which cannot be read: save it as CSV, xlsx, Parquet or .npy", format.name)
		}
	}
	return nil
}
