package regress

import (
	"fmt"
	"io"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/modelfile"
	"github.com/varfit/varfit/solve"
)

// Save writes the result as a model file, from which Load reads it back exactly. A custom norm is
// code and is not saved: the loaded result predicts, but [Estimate] needs Settings.Norm set again.
func (r *Result) Save(w io.Writer) error {
	if err := r.Check(); err != nil {
		return fmt.Errorf("the model is inconsistent: %w", err)
	}
	return modelfile.Write(w, modelfile.KindRegression, Encode(r))
}

// Load reads a result that Save wrote, in this or any earlier release. It fails on any other or corrupt file.
func Load(reader io.Reader) (*Result, error) {
	file, err := modelfile.ReadRegression(reader)
	if err != nil {
		return nil, err
	}
	result, err := Decode(file)
	return result, modelfile.WrapCorrupt(err)
}

// Encode converts a result to the model file's schema, which shares its memory. It serves the
// packages of this module that save a result inside their own model.
func Encode(r *Result) modelfile.Regression {
	o, s, n := r.Options, r.Settings, r.Innovations
	file := modelfile.Regression{
		Coefficients: modelfile.Coefficients{
			Predictors: r.Predictors, Intercept: r.Intercept, Fixed: r.Fixed,
			Sparse:  list.MapOrNil(r.Sparse, func(c solve.Column) modelfile.Column { return modelfile.Column(c) }),
			Factors: list.MapOrNil(r.Factors, func(f Factor) modelfile.Factor { return modelfile.Factor(f) }),
		},
		Options: modelfile.Options{
			Structure: string(o.Structure), Lambda: o.Lambda, Radius: o.Radius, Plain: o.Plain,
			Groups: string(o.Groups), Labels: o.Labels, Alpha: o.Alpha, OwnLags: o.OwnLags, Decay: o.Decay, Relax: o.Relax,
			PGD: o.PGD, Tolerance: o.Tolerance, Folds: o.Folds, Seed: o.Seed,
		},
		Settings: modelfile.Settings{
			Structure: string(s.Structure), Plain: s.Plain, Lags: s.Lags, Lambda: s.Lambda, Radius: s.Radius,
			Groups: string(s.Groups), Labels: s.Labels, Alpha: s.Alpha, OwnLags: s.OwnLags, Decay: s.Decay, Relax: s.Relax,
			Threshold: s.Threshold, Rank: s.Rank, Ridge: s.Ridge, PGD: s.PGD, Tolerance: s.Tolerance,
		},
		Innovations: modelfile.Innovations{
			Lower: n.Lower, Specific: n.Specific, VarianceInflation: n.VarianceInflation, Kurtosis: n.Kurtosis,
			Common: list.MapOrNil(n.Common, func(f []float64) modelfile.Floats { return f }),
		},
		Rows: r.Rows, Gap: r.Gap, RSquared: r.RSquared, Means: r.Means,
		PredictorNames: r.PredictorNames, ResponseNames: r.ResponseNames,
	}
	if v := r.Validation; v != nil {
		file.Validation = &modelfile.Validation{
			Folds: v.Folds, Rows: v.Rows, Error: v.Error, ByRow: v.ByRow,
			Decisions: list.MapOrNil(v.Decisions, func(d Decision) modelfile.Decision { return modelfile.Decision(d) }),
			Curve:     list.MapOrNil(v.Curve, func(p CurvePoint) modelfile.CurvePoint { return modelfile.CurvePoint(p) }),
		}
	}
	return file
}

// Decode is the inverse of Encode. It fails unless the result passes [Result.Check].
func Decode(file modelfile.Regression) (*Result, error) {
	o, s, n := file.Options, file.Settings, file.Innovations
	r := &Result{
		Coefficients: Coefficients{
			Predictors: file.Predictors, Intercept: file.Intercept, Fixed: file.Fixed,
			Sparse:  list.MapOrNil(file.Sparse, func(c modelfile.Column) solve.Column { return solve.Column(c) }),
			Factors: list.MapOrNil(file.Factors, func(f modelfile.Factor) Factor { return Factor(f) }),
		},
		Options: Options{
			Structure: Structure(o.Structure), Lambda: o.Lambda, Radius: o.Radius, Plain: o.Plain,
			Groups: Grouping(o.Groups), Labels: o.Labels, Alpha: o.Alpha, OwnLags: o.OwnLags, Decay: o.Decay, Relax: o.Relax,
			PGD: o.PGD, Tolerance: o.Tolerance, Folds: o.Folds, Seed: o.Seed,
		},
		Settings: Settings{
			Structure: Structure(s.Structure), Plain: s.Plain, Lags: s.Lags, Lambda: s.Lambda, Radius: s.Radius,
			Groups: Grouping(s.Groups), Labels: s.Labels, Alpha: s.Alpha, OwnLags: s.OwnLags, Decay: s.Decay, Relax: s.Relax,
			Threshold: s.Threshold, Rank: s.Rank, Ridge: s.Ridge, PGD: s.PGD, Tolerance: s.Tolerance,
		},
		Innovations: Innovations{
			Lower: n.Lower, Specific: n.Specific, VarianceInflation: n.VarianceInflation, Kurtosis: n.Kurtosis,
			Common: list.MapOrNil(n.Common, func(f modelfile.Floats) []float64 { return f }),
		},
		Rows: file.Rows, Gap: file.Gap, RSquared: file.RSquared, Means: file.Means,
		PredictorNames: file.PredictorNames, ResponseNames: file.ResponseNames,
	}
	if v := file.Validation; v != nil {
		r.Validation = &Validation{
			Folds: v.Folds, Rows: v.Rows, Error: v.Error, ByRow: v.ByRow,
			Decisions: list.MapOrNil(v.Decisions, func(d modelfile.Decision) Decision { return Decision(d) }),
			Curve:     list.MapOrNil(v.Curve, func(p modelfile.CurvePoint) CurvePoint { return CurvePoint(p) }),
		}
	}
	if err := r.Check(); err != nil {
		return nil, err
	}
	return r, nil
}
