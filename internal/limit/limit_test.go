package limit

import (
	"math"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	if err := Check(100e6, "a small fit"); err != nil {
		t.Error(err)
	}
	err := Check(8e15, "a huge fit")
	if err == nil || !strings.HasPrefix(err.Error(), "a huge fit needs 8 PB of memory") {
		t.Errorf("got %v", err)
	}
	if Check(math.NaN(), "nonsense") == nil {
		t.Error("NaN bytes were accepted")
	}
}
