package varfit

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
)

// buildConstraints expresses conditions, which are in the data's units, as constraints on the posterior's cells.
func (j *jointForecast) buildConstraints(ctx context.Context, conditions []condition) ([]statespace.Constraint, error) {
	point, constraints := j.computePointPath(), make([]statespace.Constraint, len(conditions))
	var bridged []int
	for k, c := range conditions {
		if cell := c.cells[0]; len(c.cells) == 1 && cell.column < len(j.model.Series) && j.findActiveIdentity(cell, point) == nil {
			series := &j.model.Series[cell.column]
			target := j.process.MeasureDeviation(cell.column, j.posterior.Mean.Data[cell.index], series.ApplyLink(c.value))
			if math.IsNaN(target) {
				return nil, fmt.Errorf("the scenario is infeasible: %s is %g, which its transform %v cannot take", c.description, c.value, series.Transform)
			}
			constraints[k] = statespace.Constraint{Cells: []int{j.getCell(cell.index)}, Weights: []float64{1}, Target: target}
			continue
		}
		constraints[k] = statespace.Constraint{Target: c.value, Evaluate: func(cells []float64) float64 { return c.evaluate(j.computePath(cells, j.computeShiftedValue)) }}
		if j.rankColumn(c.getColumn()) == lowerFrequencyColumn {
			bridged = append(bridged, k)
			continue
		}
		for _, cell := range c.cells {
			j.addGradient(&constraints[k], cell, 1/float64(len(c.cells)), point)
		}
	}
	// A bridge equation depends on most cells, and one path gives the derivatives of all of its values.
	cells := make([]float64, j.posterior.CountCells())
	for cell := 0; bridged != nil && cell < len(cells) && ctx.Err() == nil; cell++ {
		cells[cell] = j.getDifferenceStep(cell - j.getCell(0))
		shifted := j.computePath(cells, j.computeShiftedValue)
		for _, k := range bridged {
			if difference := conditions[k].evaluate(shifted) - conditions[k].evaluate(point); difference != 0 {
				constraints[k].Cells = append(constraints[k].Cells, cell)
				constraints[k].Weights = append(constraints[k].Weights, difference/cells[cell])
			}
		}
		cells[cell] = 0
	}
	return constraints, ctx.Err()
}

// getDifferenceStep returns the step of a finite difference in the deviation at a path's index.
func (j *jointForecast) getDifferenceStep(index int) float64 {
	const relativeStep = 1e-3 // of the standard deviation
	if index < len(j.posterior.Variance.Data) {
		return relativeStep * math.Sqrt(j.posterior.Variance.Data[index])
	}
	return relativeStep
}

// findActiveIdentity returns the identity that defines a modeled cell, or nil if there is none or one of its terms has ended.
func (j *jointForecast) findActiveIdentity(cell pathCell, point []float64) *preprocess.Identity {
	if identity := j.model.findIdentity(cell.column); identity != nil && !math.IsNaN(identity.Evaluate(j.getRows(point).Row(cell.row))) {
		return identity
	}
	return nil
}

// addGradient adds to a constraint's gradient that of a modeled cell's value, times weight.
func (j *jointForecast) addGradient(c *statespace.Constraint, cell pathCell, weight float64, point []float64) {
	if !math.IsNaN(j.observed[cell.index]) {
		return
	}
	identity := j.findActiveIdentity(cell, point)
	if identity == nil {
		identity = &preprocess.Identity{Added: []int{cell.column}}
	}
	for k, column := range slices.Concat(identity.Added, identity.Subtracted) {
		index := cell.index - cell.column + column
		step := j.getDifferenceStep(index)
		if !math.IsNaN(j.observed[index]) || step == 0 {
			continue
		}
		derivative := (j.computeShiftedValue(index, step) - j.computeShiftedValue(index, 0)) / step
		if k >= len(identity.Added) {
			derivative = -derivative
		}
		c.Cells = append(c.Cells, j.getCell(index))
		c.Weights = append(c.Weights, weight*derivative)
	}
}
