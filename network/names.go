package network

import (
	"slices"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
)

// findNamedSeries returns the index of each requested name. field is the option that requested them.
func findNamedSeries(names, requested []string, field string) ([]int, error) {
	if len(requested) == 0 {
		return nil, nil
	}
	found, err := panel.Find(names, requested)
	if err != nil {
		return nil, &option.Error{Field: field, Constraint: "is not valid: " + err.Error()}
	}
	for k, i := range found {
		if slices.Contains(found[:k], i) {
			return nil, &option.Error{Field: field, Constraint: "names " + names[i] + " twice"}
		}
	}
	return found, nil
}

// findSeries is findNamedSeries, with every series for an empty request.
func findSeries(names, requested []string, field string) ([]int, error) {
	if len(requested) == 0 {
		return list.Range(0, len(names)), nil
	}
	return findNamedSeries(names, requested, field)
}

// listOthers returns the integers below count that are not excluded.
func listOthers(count int, excluded []int) []int {
	return selectIndices(count, func(i int) bool { return !slices.Contains(excluded, i) })
}
