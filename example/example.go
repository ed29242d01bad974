// Package example holds the data set that ships with varfit.
//
// It is an extract of the public-domain table macrodata.csv, which Skipper Seabold compiled for
// statsmodels from FRED (Federal Reserve Bank of St. Louis) and the US Bureau of Labor Statistics
// in December 2009. Its year and quarter columns are joined into a date.
package example

import _ "embed" // for the data

// Macro is a CSV file of nine quarterly US series from 1959 Q1 to 2009 Q3: real GDP, consumption,
// investment, federal spending and disposable income (billions of chained 2005 dollars), consumer
// prices, the money stock M1, and the three-month Treasury bill and unemployment rates (percent).
//
//go:embed macro.csv
var Macro string
