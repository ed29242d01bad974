package option

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestFormatErrorSubstitutesFieldNames(t *testing.T) {
	getFlag := func(field string) string { return "--" + strings.ToLower(field) }
	for _, test := range []struct {
		err               error
		library, frontEnd string
	}{
		{&Error{"Alpha", 2, "must be at most 1"}, "Alpha is 2; it must be at most 1", "--alpha is 2; it must be at most 1"},
		{fmt.Errorf("origin 3: %w", &Error{"Lambda", nil, "conflicts with {Radius}"}),
			"origin 3: Lambda conflicts with Radius", "origin 3: --lambda conflicts with --radius"},
		{Errorf("column %q repeats; set %s", "{Lags}", Name("Duplicates")),
			`column "{Lags}" repeats; set Duplicates`, `column "{Lags}" repeats; set --duplicates`},
		{errors.New("no rows"), "no rows", "no rows"},
	} {
		if actual := test.err.Error(); actual != test.library {
			t.Errorf("Error() = %q, expected %q", actual, test.library)
		}
		if actual := FormatError(test.err, getFlag); actual != test.frontEnd {
			t.Errorf("FormatError() = %q, expected %q", actual, test.frontEnd)
		}
	}
}
