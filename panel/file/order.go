package file

import (
	"fmt"
	"slices"

	"github.com/varfit/varfit/internal/list"
)

// putInOrder returns the positions of n rows oldest first, or nil if they are in order, and where
// time starts again, if mayRestart. It rejects times that repeat in any other way. DescribeRow names a
// position for that message, and isSame reports whether two positions hold the same values.
func (l *timeline) putInOrder(n int, mayRestart bool, report *Report, describeRow func(k int) string, isSame func(a, b int) bool) (order, runs []int, err error) {
	var steps [3]int // back, nowhere, on
	for k := 1; k < n; k++ {
		steps[l.compare(k, k-1)+1]++
	}
	if steps[2] == n-1 {
		return nil, nil, nil
	}
	order = list.Range(0, n)
	if steps[0] > steps[2] {
		slices.Reverse(order)
	}
	if steps[0] == n-1 {
		report.addNote("reversed the rows, which were newest first")
		return order, nil, nil
	}
	if runs = l.findRestarts(order, isSame); runs != nil && mayRestart {
		report.addRule("runs where time starts again")
		return order, runs, nil
	}
	slices.Sort(order)
	slices.SortStableFunc(order, l.compare)
	var duplicates []string
	var example string
	for k := 1; k < n; k++ {
		if a, b := order[k-1], order[k]; l.compare(a, b) == 0 && (k == 1 || l.compare(order[k-2], a) != 0) {
			if duplicates = append(duplicates, l.getLabel(a)); example == "" {
				example = describeRow(a) + " and " + describeRow(b)
			}
		}
	}
	if duplicates != nil {
		return nil, nil, newDuplicateError(l, fmt.Sprintf("%s (first on %s)", formatList(duplicates), example))
	}
	report.addNote("sorted the rows, which were out of order")
	return order, nil, nil
}

func (l *timeline) getNoun() string {
	if len(l.Times) > 0 {
		return "dates"
	}
	return "times"
}

// findRestarts returns where time starts again, or nil unless the rows are plainly several runs: each
// goes forward, starts about when the one before did, and is not a copy of it.
func (l *timeline) findRestarts(order []int, isSame func(a, b int) bool) (runs []int) {
	const shortestRun = 3
	start := 0
	for k := 1; k < len(order); k++ {
		if l.compare(order[k], order[k-1]) > 0 {
			continue
		}
		previous := order[start:k]
		at, found := slices.BinarySearchFunc(previous, order[k], l.compare)
		overlaps := found || at == 0 && l.compare(order[min(len(order), k+len(previous))-1], previous[0]) >= 0
		copied := found && k+1 < len(order) && at+1 < len(previous) && isSame(previous[at], order[k]) && isSame(previous[at+1], order[k+1])
		if len(previous) < shortestRun || len(order)-k < shortestRun || 4*at > len(previous) || !overlaps || copied {
			return nil
		}
		runs, start = append(runs, k), k
	}
	if runs != nil && !l.hasRepeats(order) { // interleaved, as when sorted as text
		return nil
	}
	return runs
}

// hasRepeats reports whether a fair share of the given positions have the time of an earlier one.
func (l *timeline) hasRepeats(positions []int) bool {
	rising := true
	for k := 1; k < len(positions) && rising; k++ {
		rising = l.compare(positions[k], positions[k-1]) > 0
	}
	if rising {
		return false
	}
	observed := map[timeKey]bool{}
	for n, k := range positions {
		if observed[l.getTimeKey(k)] = true; 10*(n+1-len(observed)) >= len(positions) {
			return true
		}
	}
	return false
}
