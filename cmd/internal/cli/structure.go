package cli

import (
	"fmt"
	"strings"

	"github.com/varfit/varfit/regress"
)

// describeStructures returns the values of --structure for its help, one on each line.
func describeStructures() string {
	var text strings.Builder
	for _, structure := range regress.Structures {
		fmt.Fprintf(&text, "\n  %-15s %s", structure, structure.GetDescriptor().Summary)
	}
	return text.String()
}
