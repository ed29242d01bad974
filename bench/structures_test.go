package bench_test

import (
	"os"
	"testing"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/regress"
)

// BenchmarkStructure times one structure's path and tuned fit on one file. structures.py runs it, and
// sets BENCH_DATA and BENCH_STRUCTURE.
func BenchmarkStructure(b *testing.B) {
	path := os.Getenv("BENCH_DATA")
	if path == "" {
		b.Skip("BENCH_DATA is not set")
	}
	data, _, err := file.Read(b.Context(), []string{path}, file.Options{})
	if err != nil {
		b.Fatal(err)
	}
	regression := regress.Options{Structure: regress.Structure(os.Getenv("BENCH_STRUCTURE"))}
	b.Run("path", func(b *testing.B) {
		for b.Loop() {
			_, _, err := varfit.Path(b.Context(), data, varfit.Options{Lags: 2, Regression: regression}, regress.Grid{Count: 10, MinRatio: 0.2})
			if err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("fit", func(b *testing.B) {
		for b.Loop() {
			if _, err := varfit.Fit(b.Context(), data, varfit.Options{Regression: regression}); err != nil {
				b.Fatal(err)
			}
		}
	})
}
