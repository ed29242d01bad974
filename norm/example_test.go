package norm_test

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/norm"
)

func ExampleL1_Project() {
	x := mat.NewDense(1, 4, []float64{3, -2, 0.5, -1})
	norm.L1{}.Project(x, 3)
	fmt.Printf("%.3g\n", x.RawRowView(0))
	// Output: [2 -1 0 0]
}

// Two lags of two series, grouped by source: the weaker series drops out of both equations.
func ExampleNewGroup() {
	bySource := norm.NewGroup([]int{0, 1, 0, 1}, []int{0, 0}, false)
	x := mat.NewDense(4, 2, []float64{4, 0, 1, -1, 0, 3, 0.5, 0})
	bySource.Prox(x, 2.5)
	fmt.Println(mat.Formatted(x))
	// Output:
	// ⎡  2    0⎤
	// ⎢  0    0⎥
	// ⎢  0  1.5⎥
	// ⎣  0    0⎦
}

// Three lags of one series: the third goes, though it is as large as the first.
func ExampleNewHierarchy() {
	lags := norm.NewHierarchy([]int{0, 0, 0}, []int{1, 2, 3})
	x := mat.NewDense(3, 1, []float64{1, 4, 1})
	lags.Prox(x, 1)
	fmt.Printf("%.2f\n", mat.Formatted(x.T()))
	// Output: [0.68  2.05  0.00]
}
