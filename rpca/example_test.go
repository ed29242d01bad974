package rpca_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/rpca"
)

func ExampleDecompose() {
	// A multiplication table with one outlier and one missing entry.
	y := mat.NewDense(5, 4, []float64{
		1, 2, 3, 4,
		2, 4, 60, 8,
		3, 6, 9, 12,
		4, math.NaN(), 12, 16,
		5, 10, 15, 20,
	})
	parts, err := rpca.Decompose(context.Background(), y, rpca.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("rank %d with %d outlier\n", parts.Rank(), parts.Outliers)
	fmt.Printf("the outlier is %.3f + %.3f\n", parts.Low.At(1, 2), parts.Sparse.At(1, 2))
	fmt.Printf("the imputed value is %.3f\n", parts.Low.At(3, 1))
	// Output:
	// rank 1 with 1 outlier
	// the outlier is 6.000 + 54.000
	// the imputed value is 8.000
}
