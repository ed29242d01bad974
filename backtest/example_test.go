package backtest_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/panel"
)

func ExampleRun() {
	// Sales follow orders by one step, which an autoregression of sales alone cannot know.
	rng, values := rand.New(rand.NewPCG(1, 2)), mat.NewDense(300, 2, nil)
	for t := 1; t < 300; t++ {
		values.SetRow(t, []float64{rng.NormFloat64(), values.At(t-1, 0) + 0.3*rng.NormFloat64()})
	}
	data, err := panel.New(values, []string{"orders", "sales"})
	if err != nil {
		log.Fatal(err)
	}
	result, err := backtest.Run(context.Background(), data, backtest.Options{Last: 60, Refit: 20})
	if err != nil {
		log.Fatal(err)
	}
	sales := result.BySeries[1]
	fmt.Printf("%d fits, %d forecasts of sales\n", result.Fits, sales.Count)
	fmt.Printf("error over AR(4)'s: %.1f, significant: %t\n", sales.VersusAR, sales.ClarkWest.P < backtest.Significance)
	// Output:
	// 3 fits, 60 forecasts of sales
	// error over AR(4)'s: 0.1, significant: true
}
