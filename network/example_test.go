package network_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/network"
	"github.com/varfit/varfit/regress"
)

// chain is a model in which oil moves prices, and prices move rates.
func chain() *varfit.Model {
	gamma := mat.NewDense(3, 3, []float64{0.5, 0.8, 0, 0, 0, 0.5, 0, 0, 0})
	model, err := varfit.NewModel(regress.NewCoefficients(gamma, nil), mat.NewDiagDense(3, []float64{1, 1, 1}), []string{"oil", "prices", "rates"})
	if err != nil {
		log.Fatal(err)
	}
	return model
}

func ExampleDiscover() {
	ctx := context.Background()
	data, err := chain().Simulate(ctx, 500, 1)
	if err != nil {
		log.Fatal(err)
	}
	model, err := varfit.Fit(ctx, data, varfit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	graph, err := network.Discover(ctx, model, data, network.Options{FDR: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range graph.Edges {
		fmt.Printf("%s → %s: %s, stability %.1f\n", graph.Names[e.From], graph.Names[e.To], e.Status, e.Stability)
	}
	// Unordered output:
	// oil → prices: confirmed, stability 1.0
	// prices → rates: confirmed, stability 1.0
}

func ExampleRespond() {
	r, err := network.Respond(context.Background(), chain(), nil, network.ResponseOptions{
		From: []string{"oil"}, To: []string{"rates"}, Steps: 3, Resamples: network.NoResamples})
	if err != nil {
		log.Fatal(err)
	}
	for step, response := range r.Point {
		fmt.Println(step, response.At(0, 0))
	}
	// Output:
	// 0 0
	// 1 0
	// 2 0.4
	// 3 0.2
}

func ExampleDecompose() {
	s, err := network.Decompose(context.Background(), chain(), network.SpilloverOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("net %.1f, total %.1f%%\n", s.Net, s.Total)
	// Output: net [60.6 -29.0 -31.7], total 25.9%
}
