// Command varfit-cluster runs varfit's backtests and wide fits on many machines, which a Temporal
// server coordinates. It is a separate program so that varfit stays small.
package main

import (
	"os"

	"github.com/varfit/varfit/cmd/internal/cli"
)

func main() {
	os.Exit(cli.MainWith(&session{}))
}
