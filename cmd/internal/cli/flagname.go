package cli

import (
	"regexp"
	"strings"
)

// flagsByField lists the library's option fields whose flag is not the field's name in kebab case.
var flagsByField = map[string]string{
	"Count":            "lambdas",
	"DegreesOfFreedom": "freedom",
	"Tolerance":        "tol",
	"Exogenous":        "exog",
	"Labels":           "groups",
	"PGD":              "solver",
}

var wordBoundary = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// getFlagName returns the flag that sets a field of the library's options.
func getFlagName(field string) string {
	if flag, ok := flagsByField[field]; ok {
		return "--" + flag
	}
	return "--" + strings.ToLower(wordBoundary.ReplaceAllString(field, "$1-$2"))
}
