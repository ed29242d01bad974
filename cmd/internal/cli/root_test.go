package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/varfit/varfit/example"
)

func TestCommandsAreRegisteredUnderTheirNames(t *testing.T) {
	for _, group := range commandGroups {
		for name := range group.constructors {
			if commands := new(app).rootCommand(name).Commands(); len(commands) != 1 || commands[0].Name() != name {
				t.Errorf("the tree for %s has the commands %v", name, commands)
			}
		}
	}
}

func TestSubprocessProtocol(t *testing.T) {
	for input, expected := range map[string]int{"example\x00": exitDone, "example\x00--seed\x001\x00": exitDone, "absent\x00": exitUsage, "example": exitUsage, "": exitUsage} {
		var stdout, stderr strings.Builder
		a := &app{stdin: strings.NewReader(input), stdout: &stdout, stderr: &stderr}
		actual := a.runSubprocess(t.Context())
		succeeded := expected == exitDone
		if actual != expected || (stdout.String() == example.Macro) != succeeded || (stderr.String() == successRecord) != succeeded {
			t.Errorf("%q: status %d, expected %d; %s", input, actual, expected, &stderr)
		}
	}
}

func TestExitStatus(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx      context.Context
		input    string
		flags    []string
		expected int
	}{
		{t.Context(), example.Macro, nil, exitDone},
		{t.Context(), "a,b\n1.5,2\n", nil, exitFailed},
		{t.Context(), example.Macro, []string{"--no-such-flag"}, exitUsage},
		{t.Context(), example.Macro, []string{"--lambda", "-1"}, exitUsage},
		{interrupted, example.Macro, nil, exitInterrupted},
	} {
		var stdout, stderr strings.Builder
		a := &app{stdin: strings.NewReader(c.input), stdout: &stdout, stderr: &stderr}
		directory := t.TempDir()
		actual := a.run(c.ctx, append([]string{"fit", "-", "-o", filepath.Join(directory, "model.json")}, c.flags...))
		files, _ := os.ReadDir(directory)
		if wrote := len(files) > 0 || stdout.Len() > 0; actual != c.expected || wrote != (c.expected == exitDone) {
			t.Errorf("%v: status %d, expected %d; files %v; %s", c.flags, actual, c.expected, files, &stderr)
		}
	}
}
