package varfit_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/regress"
)

func read(path string) *panel.Panel {
	data, _, err := file.Read(context.Background(), []string{path}, file.Options{})
	if err != nil {
		log.Fatal(err)
	}
	return data
}

// The automatic fit, and forecasts in the file's own units.
func Example() {
	ctx := context.Background()
	model, err := varfit.Fit(ctx, read("example/macro.csv"), varfit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	forecast, err := model.Forecast(ctx, 2, varfit.ForecastOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for h, date := range forecast.Labels {
		fmt.Printf("%s %s %.1f trillion\n", date, forecast.Names[0], forecast.Point.At(h, 0)/1000)
	}
	// Output:
	// 2009 Q4 realgdp 13.0 trillion
	// 2010 Q1 realgdp 13.1 trillion
}

// The textbook estimator: least squares on growth rates, with two lags.
func ExampleFit() {
	model, err := varfit.Fit(context.Background(), read("testdata/lutkepohl.csv"), varfit.Options{
		Lags:       2,
		Transform:  panel.LogDiff,
		Regression: regress.Options{Plain: true, Structure: regress.None},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("effects on %s: %.3f\n", model.Names()[0], mat.Col(nil, 0, model.Total()))
	// Output: effects on invest: [-0.320 0.146 0.961 -0.161 0.115 0.934]
}

// A lasso path, from no coefficients toward all eighteen.
func ExamplePath() {
	options := varfit.Options{Lags: 2, Transform: panel.LogDiff, Regression: regress.Options{Plain: true}}
	points, _, err := varfit.Path(context.Background(), read("testdata/lutkepohl.csv"), options, regress.Grid{Count: 2, MinRatio: 1e-5})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(points[0].Nonzeros, points[1].Nonzeros)
	// Output: 0 18
}
