package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/varfit/varfit/cmd/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"varfit-cluster": main, "varfit": func() { os.Exit(cli.Main()) }})
}

// TestScripts runs the sessions that need no server.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true})
}

func TestVarfitImportsNoneOfThis(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../varfit").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"go.temporal.io", "gocloud.dev", "google.golang.org/grpc"} {
		if strings.Contains(string(packages), heavy) {
			t.Errorf("varfit imports %s", heavy)
		}
	}
}
