package linalg

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for a large array to be backed by huge pages. Faulting in small ones can
// take longer than the first product that fills them.
func preferHugePages(data []float64) {
	const large = 4 << 20
	if len(data)*floatBytes < large {
		return
	}
	start := unsafe.Pointer(&data[0])
	toPage := -uintptr(start) % uintptr(os.Getpagesize())
	_ = unix.Madvise(unsafe.Slice((*byte)(start), len(data)*floatBytes)[toPage:], unix.MADV_HUGEPAGE) // only a hint
}
