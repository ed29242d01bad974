package preprocess

import (
	"fmt"

	"github.com/varfit/varfit/internal/text"
	"github.com/varfit/varfit/panel"
)

// ImputationLog counts the missing values and outliers that a fit imputed. Different series may be logged concurrently.
type ImputationLog struct {
	source                       *Source
	missingCounts, outlierCounts []int
	lastOutlierRows              []int
}

// NewImputationLog returns an empty log for the source's series.
func NewImputationLog(source *Source) *ImputationLog {
	d := len(source.Panel.Names)
	return &ImputationLog{source, make([]int, d), make([]int, d), make([]int, d)}
}

// AddMissing records an imputed missing value of series j.
func (l *ImputationLog) AddMissing(j int) { l.missingCounts[j]++ }

// AddOutlier records an outlier of series j in a row, which follows those recorded before.
func (l *ImputationLog) AddOutlier(row, j int) {
	l.outlierCounts[j]++
	l.lastOutlierRows[j] = row
}

// FormatNotes returns a line on the missing values and one on the outliers, where there are any.
func (l *ImputationLog) FormatNotes() (notes []string) {
	var incomplete, outlying []string
	missingCount, outlierCount := 0, 0
	for j, name := range l.source.Panel.Names {
		missingCount, outlierCount = missingCount+l.missingCounts[j], outlierCount+l.outlierCounts[j]
		if l.missingCounts[j] > 0 {
			incomplete = append(incomplete, name)
		}
		if l.outlierCounts[j] > 0 {
			outlying = append(outlying, name+" at "+l.source.Panel.Label(l.lastOutlierRows[j]))
		}
	}
	if missingCount > 0 {
		notes = append(notes, fmt.Sprintf("imputed %s, in %s", text.FormatCount(missingCount, "missing value"), panel.List(incomplete)))
	}
	if outlierCount > 0 {
		notes = append(notes, fmt.Sprintf("kept %s out of the fit: %s", text.FormatCount(outlierCount, "outlier"), panel.List(outlying)))
	}
	return notes
}
