// Package seeded makes property tests repeatable. Pass -rapid.seed=N for other cases, or 0 for random ones.
package seeded

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

func init() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // a valid number
	}
}

// Check is rapid.Check, from a fixed seed unless the command line or RAPID_SEED gives one.
func Check(t rapid.TB, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}

// MakeCheck is Check as a subtest.
func MakeCheck(property func(*rapid.T)) func(*testing.T) { return rapid.MakeCheck(property) }
