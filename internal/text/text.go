// Package text formats parts of messages.
package text

import "fmt"

// FormatCount returns a count with its noun, such as "1 lag" or "3 lags".
func FormatCount(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
