// Package limit refuses work that cannot fit in memory, before any of it is allocated.
package limit

import (
	"fmt"
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"
)

// small is a need that any machine meets, so that small jobs do not pay for asking.
const small = 64 << 20

// Memory returns the bytes of memory of the machine, or of the process's cgroup if that has
// fewer. It is +Inf where the system does not say.
func Memory() float64 {
	ask.Do(func() {
		available = math.Inf(1)
		if total := memory.TotalMemory(); total > 0 {
			available = float64(total)
		}
		if allowed, err := memlimit.FromCgroup(); err == nil && allowed > 0 {
			available = min(available, float64(allowed))
		}
	})
	return available
}

var (
	ask       sync.Once
	available float64
)

// Check fails if bytes is more than Memory. What names the work, as the subject of "needs".
// The size is a float64 so that a product of huge dimensions cannot wrap around.
func Check(bytes float64, what string) error {
	if bytes <= small || bytes <= Memory() {
		return nil
	}
	return fmt.Errorf("%s needs %s of memory, and this machine has %s", what, Size(bytes), Size(Memory()))
}

// Size spells a number of bytes for people: "1.5 GB".
func Size(bytes float64) string {
	for _, unit := range []string{"bytes", "kB", "MB", "GB", "TB"} {
		if bytes < 999.5 {
			return fmt.Sprintf("%.3g %s", bytes, unit)
		}
		bytes /= 1000
	}
	return fmt.Sprintf("%.3g PB", bytes)
}
