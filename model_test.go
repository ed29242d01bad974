package varfit_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// buildSavedModel returns a model that uses most of the file, and the file.
func buildSavedModel(t testing.TB) (*varfit.Model, string) {
	values := simulateVAR(1, buildRing(4, 0.4, 0.4), 120)
	mapRows(values, 1, 118, 120, getMissing)
	data := newMonthlyPanel(t, values)
	data.Names = []string{"=1+1", `"a", b`, "温度", "<d>"}
	m := fitModel(t, data, varfit.Options{Lags: 2, Trend: true, Season: 4, Transforms: map[string]panel.Transform{"温度": panel.Diff},
		Regression: regress.Options{Structure: regress.SparseLowRank}})
	var file bytes.Buffer
	return m, must(&file, m.Save(&file))(t).String()
}

func TestModelFileRoundTripsExactly(t *testing.T) {
	m, file := buildSavedModel(t)
	loaded := must(varfit.Load(strings.NewReader(file)))(t)
	var again strings.Builder
	if err := loaded.Save(&again); err != nil || again.String() != file || !reflect.DeepEqual(loaded.Result, m.Result) || !reflect.DeepEqual(loaded.Options, m.Options) {
		t.Errorf("saved\n%s\nand loaded\n%s\nwith error %v", file, again.String(), err)
	}
	if !mat.Equal(computeForecast(t, loaded, 3).Upper, computeForecast(t, m, 3).Upper) {
		t.Error("the loaded model forecasts differently")
	}
}

// Each released version of the format has a file here, which must open whole for ever.
func TestReleasedModelFilesStillOpen(t *testing.T) {
	file := must(os.ReadFile("testdata/model-v1.json"))(t)
	m := must(varfit.Load(bytes.NewReader(file)))(t)
	var again bytes.Buffer
	if err := m.Save(&again); err != nil || !mat.Equal(computeForecast(t, must(varfit.Load(&again))(t), 3).Upper, computeForecast(t, m, 3).Upper) {
		t.Errorf("the file does not survive loading and saving (%v)", err)
	}
	checkNear(t, "its forecast", computeForecast(t, m, 2).Point.At(1, 0), 718.288192, 1e-6)
}

func TestLoadRejectsCorruptFiles(t *testing.T) {
	_, file := buildSavedModel(t)
	for corrupt, expected := range map[string]string{
		"":                 "not a model file",
		file[:len(file)/2]: "at byte",
		`{"a": 1}`:         "not a varfit model",
		strings.Replace(file, `"version":2`, `"version":7`, 1):            "upgrade",
		strings.Replace(file, `"kind":"var"`, `"kind":"regression"`, 1):   "regression",
		strings.Replace(file, `"index":[`, `"index":[99,`, 1):             "corrupt",
		strings.Replace(file, `"predictors":8`, `"predictors":"8"`, 1):    "corrupt",
		strings.Replace(file, `"lower":"`, `"lower":"AAAA`, 1):            "corrupt",
		strings.Replace(file, `"transform":"diff"`, `"other":0`, 1):       "lacks",
		strings.Replace(file, `"missing":[0`, `"missing":[null`, 1):       "null",
		strings.Replace(file, `"seasons":[`, `"seasons":[1,`, 1):          "number of series or rows",
		strings.Replace(file, `"transform":"diff"`, `"transform":"x"`, 1): "corrupt",
	} {
		_, err := varfit.Load(strings.NewReader(corrupt))
		checkErrorContains(t, err, expected)
	}
}

func FuzzLoad(f *testing.F) {
	_, file := buildSavedModel(f)
	f.Add(file)
	var smoothing strings.Builder
	seasonal := generateValues(1, 60, 4, func(t, _ int, noise float64) float64 { return 20 + float64(t%12) + noise })
	f.Add(must(&smoothing, fitModel(f, newMonthlyPanel(f, seasonal), varfit.Options{}).Save(&smoothing))(f).String())
	f.Fuzz(func(t *testing.T, file string) {
		m, err := varfit.Load(strings.NewReader(file))
		if err != nil {
			return
		}
		var saved bytes.Buffer
		if err := m.Save(&saved); err != nil {
			t.Fatalf("a loaded model does not save: %v", err)
		}
		if f, err := m.Forecast(context.Background(), 2, varfit.ForecastOptions{}); err == nil && len(f.Labels) != 2 {
			t.Fatalf("forecasts for %v", f.Labels)
		}
	})
}

// Each file was written by a release, beside the forecasts that the release gave.
func TestReleasedModelsForecastAsTheyDid(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/released/*.json"))(t) {
		m := must(varfit.Load(bytes.NewReader(must(os.ReadFile(path))(t))))(t)
		rows := must(csv.NewReader(bytes.NewReader(must(os.ReadFile(strings.TrimSuffix(path, "json") + "forecast.csv"))(t))).ReadAll())(t)[1:]
		stepCount := len(rows) / len(m.Series)
		f := computeForecast(t, m, stepCount)
		for k, row := range rows {
			expected := must(strconv.ParseFloat(row[3], 64))(t)
			checkNear(t, path+": a forecast", f.Point.At(k%stepCount, k/stepCount), expected, 1e-9*math.Abs(expected))
		}
	}
}
