// Package network is inference on a vector autoregression: Granger causality, impulse responses,
// variance decompositions and spectra.
//
// The model that forecasts best is often in differences and has no cross effects, so inference does not
// use it. An [Analysis] has an estimator of its own, which all of its methods share. [Fit] makes one from
// data, and [NewAnalysis] from a model with or without its data. [Discover], [Granger], [Respond],
// [Decompose] and [Roll] are shorthands for one method of a new analysis.
//
// Every matrix in a result has the cause in its rows and the effect in its columns.
package network
