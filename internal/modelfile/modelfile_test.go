package modelfile

import (
	"encoding/json/v2"
	"strings"
	"testing"
)

func TestReadSelectsSchemaInAnyMemberOrder(t *testing.T) {
	var v1, v2 struct{ Value int }
	version, err := Read(strings.NewReader(`{"format":"varfit-model","kind":"var","model":{"Value":7},"version":2}`), KindVAR, &v1, &v2)
	if err != nil || version != 2 || v1.Value != 0 || v2.Value != 7 {
		t.Errorf("version %d, schemas %v and %v, error %v", version, v1, v2, err)
	}
}

func TestReadRejectsInvalidFiles(t *testing.T) {
	const prefix = `{"format":"varfit-model","kind":"regression",`
	for text, expected := range map[string]string{
		"":                       "empty",
		"[1]":                    "not a varfit model",
		prefix:                   "at byte",
		prefix + `"model":{}}`:   "version is missing",
		prefix + `"version":3}`:  "upgrade",
		prefix + `"version":""}`: "corrupt",
		prefix + `"version":2,"model":{"gap":null}}`:                     "null",
		prefix + `"version":2,"model":{"innovations":{"lower":"AAAA"}}}`: "truncated",
		`{"format":"varfit-model","version":1,"kind":"var"}`:             "holds a var model",
	} {
		if _, err := ReadRegression(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: error is %v, expected %q", text, err, expected)
		}
	}
}

func TestMigrateReconstructsOptions(t *testing.T) {
	const (
		curve     = `"curve":[{"lambda":1,"error":1}]`
		ownLags   = `{"subject":"unpenalized own lags","alternatives":["0","2"]}`
		decay     = `{"subject":"decay","alternatives":["0","0.5"]}`
		relax     = `{"subject":"refit","alternatives":["0.5","0"]}`
		structure = `{"subject":"structure","alternatives":["mean","sparse"]}`
		lasso     = `"structure":"sparse","lags":2,"lambda":[0.1]`
	)
	for name, test := range map[string]struct{ settings, validation, expected string }{
		"automatic": {lasso + `,"ownLags":2,"decay":0.5`, `"folds":5,` + curve + `,"decisions":[` + structure + `,` + ownLags + `,` + decay + `,` + relax + `]`, `{}`},
		"own lags":  {lasso, `"folds":5,` + curve + `,"decisions":[` + decay + `,` + relax + `]`, `{"structure":"sparse","ownLags":0}`},
		"relax, decay and folds": {lasso + `,"decay":1`, `"folds":4,` + curve + `,"decisions":[` + ownLags + `]`,
			`{"structure":"sparse","decay":1,"relax":0,"folds":4}`},
		"full relaxation": {lasso + `,"refit":1,"threshold":2`,
			`"folds":5,` + curve + `,"decisions":[` + ownLags + `,` + decay + `,{"subject":"refit","alternatives":["1 with |t| > 2","1"]}]`,
			`{"structure":"sparse","relax":1}`},
		"lambda with open lags": {lasso + `,"ownLags":1`, `"folds":5,"decisions":[{"subject":"lags","alternatives":["1","2"]}]`,
			`{"structure":"sparse","lambda":[0.1],"ownLags":1}`},
		"plain": {lasso + `,"plain":true`, `"folds":5,` + curve, `{"structure":"sparse","plain":true}`},
	} {
		var v1 RegressionV1
		if err := json.Unmarshal([]byte(`{"rows":200,"intercept":[0,0],"settings":{`+test.settings+`},"validation":{`+test.validation+`}}`), &v1); err != nil {
			t.Fatal(err)
		}
		if actual, err := json.Marshal(v1.Migrate().Options); err != nil || string(actual) != test.expected {
			t.Errorf("%s: options are %s, expected %s (%v)", name, actual, test.expected, err)
		}
	}
}
