package regress

import "github.com/varfit/varfit/norm"

// Settings specify an estimator completely: they are the Options with every open choice made.
// [Estimate] applies them to other rows without validating again.
type Settings struct {
	Structure Structure
	Norm      norm.Structure // for Custom; not saved in a model file
	Plain     bool
	Lags      int // the number of lag blocks in use; 0 leaves the mean and the fixed terms

	Lambda []float64
	Radius []float64
	Groups Grouping
	Labels []string
	Alpha  float64

	OwnLags   int
	Decay     float64
	Relax     float64
	Threshold float64 // post-selection least squares drops the terms whose |t| is smaller

	// Rank, if positive, makes the low-rank part a reduced-rank regression with this Ridge rather
	// than a nuclear-norm fit. Lambda then has one value, for the sparse part.
	Rank  int
	Ridge float64

	PGD       bool
	Tolerance float64
}

// toSettings returns what the options fix, with zero for what they leave open.
func (o Options) toSettings(lags int) Settings {
	s := Settings{Structure: o.Structure, Norm: o.Norm, Plain: o.Plain, Lambda: o.Lambda, Radius: o.Radius,
		Groups: o.Groups, Labels: o.Labels, Alpha: o.Alpha, PGD: o.PGD, Tolerance: o.Tolerance}
	if o.OwnLags != nil {
		s.OwnLags = *o.OwnLags
	}
	if o.Decay != nil {
		s.Decay = *o.Decay
	}
	if o.Relax != nil {
		s.Relax = *o.Relax
	}
	return s.withLags(lags)
}

// withLags returns the settings at another lag order, with no more own lags than that.
func (s Settings) withLags(lags int) Settings {
	s.Lags, s.OwnLags = lags, min(s.OwnLags, lags)
	if s.hasOnlyOwnLags() {
		s.OwnLags = lags
	}
	return s
}

func (s Settings) hasOnlyOwnLags() bool { return s.Structure.GetDescriptor().Support == OwnLagSupport }

// check fails on settings that no fit of a design with maxLags lags produces.
func (s Settings) check(maxLags int) error {
	valueCount := len(s.Lambda) + len(s.Radius)
	if s.Rank > 0 {
		valueCount++
	}
	switch {
	case s.Lags < 0 || s.Lags > maxLags:
		return newOptionError("Lags", s.Lags, "must be between 0 and the design's %d", maxLags)
	case s.OwnLags < 0 || s.OwnLags > s.Lags:
		return newOptionError("OwnLags", s.OwnLags, "must be between 0 and the lag order, %d", s.Lags)
	case s.Lags == 0:
		return nil
	case s.Structure == Auto || !s.Structure.isKnown():
		return newOptionError("Structure", `"`+s.Structure+`"`, "must be %s", joinAlternatives(Structures))
	case valueCount != s.Structure.CountParts() || s.Rank > 0 && len(s.Lambda) != 1:
		return newOptionError("Lambda", s.Lambda, "must have one value for each penalized part of structure %s", s.Structure)
	case s.Structure.GetDescriptor().DefaultAlpha > 0 && !(s.Alpha > 0):
		return newOptionError("Alpha", s.Alpha, "must be above 0")
	}
	return Options{Structure: s.Structure, Norm: s.Norm, Lambda: s.Lambda, Radius: s.Radius}.checkNorm()
}
