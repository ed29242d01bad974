package regress

// Model selection prefers the simpler of two candidates unless the paired t-statistic of the other's
// reduction in validation error exceeds a critical value. This table holds all of them.
const (
	// Between neighboring values of the lag order, the decay or the relaxation. A wrong choice costs little.
	criticalSetting = 0.5
	// Between the thresholds or the lag orders of a pruned fit, and between ranks: the support and the rank are reported to the user.
	criticalSupport = 1.0
	// For unpenalized own lags, which add coefficients to every equation.
	criticalOwnLags = 1.0
	// For a new kind of effect that the training rows also show: own lags, a delayed effect, or shared predictors.
	criticalStructure = 1.5
	// For a first factor, to start the search for a low-rank part. A false positive costs only time.
	criticalFactorScreen = 1.0
	// For cross effects. The value falls from the maximum to the minimum as the largest in-sample
	// t-statistic rises above the universal threshold.
	criticalCrossEffectsMin = 1.0
	criticalCrossEffectsMax = 2.5
	// For a low-rank part with, and without, a singular value above the Marchenko-Pastur edge in sample.
	criticalLowRank           = 2.0
	criticalUndetectedLowRank = 5.0
)

// maxFactorRank is the rank above which a low-rank part is a diffuse ridge rather than a few factors.
// Its gain then often belongs to one episode of the validation rows, so it must reach criticalUndetectedLowRank.
const maxFactorRank = 12
