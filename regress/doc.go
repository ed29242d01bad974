// Package regress fits Y = XΓ + E for many responses at once, where Γ is sparse, sparse by groups,
// of low rank, or a sum of those (Lv, Cui and Liu, 2021, Corollary 1).
//
// [Fit] with zero [Options] scales the data, selects the structure and the regularization
// parameter by cross-validation, and applies the relaxed lasso. Options.Plain gives the textbook convex
// estimator, and Options.Norm takes the caller's own norm.
//
// A vector autoregression is this regression on lagged data. [Design] describes such a problem
// without building its matrices.
package regress
