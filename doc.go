// Package varfit learns how many time series drive each other, and forecasts them.
//
// At its core is the vector autoregression x_t = c + Γ_1ᵀx_{t−1} + … + Γ_pᵀx_{t−p} + e_t, in which
// Γ is sparse, of low rank, or a sum of both (Lv, Cui and Liu, NeurIPS 2021). Γ stacks the lags by
// rows, lag 1 first, so that Γ[i,j] is the effect of series i on series j. For seasonal or persistent
// series the default model has exponential-smoothing states instead, with sparse cross effects on top.
//
// [Fit] with zero [Options] chooses the model, the transforms, the structure and its regularization
// by validation in time order. [Model.Forecast] returns dated forecasts, with prediction intervals, in
// the data's own units. Package panel holds the data, and panel/file reads it.
package varfit
