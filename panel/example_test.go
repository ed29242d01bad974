package panel_test

import (
	"fmt"
	"log"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/panel"
)

func ExamplePanel_Regular() {
	var monthEnds []time.Time
	for _, month := range []time.Month{1, 2, 4, 5} {
		monthEnds = append(monthEnds, time.Date(2024, month+1, 0, 0, 0, 0, 0, time.UTC))
	}
	p, err := panel.NewDated(mat.NewDense(4, 1, []float64{10, 11, 13, 12}), []string{"sales"}, monthEnds)
	if err != nil {
		log.Fatal(err)
	}
	p, notes := p.Regular()
	fmt.Println(mat.Col(nil, 0, p.Values), notes)
	fmt.Println(p.Clock().Frequency(), p.Clock().Label(1))
	// Output:
	// [10 11 NaN 13 12] [skipped periods are taken as missing: 2024-03-31]
	// monthly 2024-06-30
}

func ExampleTransform() {
	prices, growth := []float64{100, 110, 121}, make([]float64, 3)
	if err := panel.LogDiff.Apply(growth, prices); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f, and next %.1f\n", growth, panel.LogDiff.Undo(growth[2], prices[2], prices[1]))
	// Output: [NaN 0.0953 0.0953], and next 133.1
}
