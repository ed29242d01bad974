// Command varfit fits, forecasts and explains structured vector autoregressions,
// and splits matrices and video into low-rank and sparse parts.
package main

import (
	"os"

	"github.com/varfit/varfit/cmd/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
