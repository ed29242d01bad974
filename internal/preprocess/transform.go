package preprocess

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/panel"
)

// ResolveTransforms returns the transform that the caller gave for each series, or panel.Auto.
// It fails on an override for an unknown series, and on a value that a given transform cannot take.
func (s *Source) ResolveTransforms(common panel.Transform, overrides map[string]panel.Transform) ([]panel.Transform, error) {
	given := slices.Repeat([]panel.Transform{common}, len(s.Panel.Names))
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		found, err := panel.Find(s.Panel.Names, []string{name})
		if err != nil {
			return nil, fmt.Errorf("a transform is given for a series that is not modeled: %w", err)
		}
		given[found[0]] = overrides[name]
	}
	for j, transform := range given {
		if err := s.CheckDomain(j, transform); err != nil {
			return nil, fmt.Errorf("%w; give that series another transform, or mark the value as missing", err)
		}
	}
	return given, nil
}

// CheckDomain fails, naming the row, if series j has a value that the transform cannot take.
func (s *Source) CheckDomain(j int, transform panel.Transform) error {
	if !transform.Logged() && transform != panel.PercentDiff {
		return nil
	}
	column := mat.Col(nil, j, s.Panel.Values)
	if domain, ok := errors.AsType[*panel.DomainError](transform.Apply(column, column)); ok {
		return fmt.Errorf("series %s is %g at %s, which the transform %v cannot take", s.Panel.Names[j], domain.Value, s.Panel.Label(domain.Position), transform)
	}
	return nil
}
