// Command generate writes the flag reference and the Python package's signatures from the command
// line's own definitions. Run it with: go generate ./cmd/internal/generate
package main

//go:generate go run . ../../..

import (
	"log"
	"os"
	"path/filepath"

	"github.com/varfit/varfit/cmd/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate REPOSITORY_ROOT")
	}
	tree := describeTree(cli.NewRootCommand())
	for path, text := range map[string]string{
		"docs/reference.md":          formatReference(tree),
		"python/varfit/_commands.py": formatPythonCommands(tree),
		"python/varfit/_options.py":  formatPythonOptions(tree),
	} {
		if err := os.WriteFile(filepath.Join(os.Args[1], path), []byte(text), 0o666); err != nil {
			log.Fatal(err)
		}
	}
}
