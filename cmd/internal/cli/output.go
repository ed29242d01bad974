package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
)

// outputFlags say where a table goes, and in what form.
type outputFlags struct {
	path   string
	format string
}

// register adds -o and --format, and has cmd check them before it runs. Set cmd.PreRunE first, if at all.
func (f *outputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.path, "output", "o", "", "write to `FILE`: .csv, .tsv, .json, .xlsx, .parquet, .npy or .txt")
	f.registerFormat(cmd)
	next := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if _, err := f.resolveFormat(); err != nil {
			return usageError{err}
		}
		if err := checkOutput(f.path, args); err != nil || next == nil {
			return err
		}
		return next(cmd, args)
	}
}

// registerFormat adds --format alone, for a command whose -o is not its table.
func (f *outputFlags) registerFormat(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.format, "format", "", "`form` of the output table: table (default), csv, tsv, json or parquet")
}

func (f *outputFlags) resolveFormat() (file.Format, error) {
	requested := file.Format(f.format)
	if !slices.Contains([]file.Format{"", file.Aligned, file.CSV, file.TSV, file.JSON, file.Parquet}, requested) {
		return "", fmt.Errorf("--format %s: choose table, csv, tsv, json or parquet; -o chooses other formats by extension", requested)
	}
	if f.path == "" || f.path == "-" {
		return cmp.Or(requested, file.Aligned), nil
	}
	named, err := file.FormatOf(f.path)
	switch {
	case err != nil && (requested != "" || filepath.Ext(f.path) == ""):
		return cmp.Or(requested, file.CSV), nil
	case err == nil && requested != "" && requested != named && named != file.Aligned:
		return "", fmt.Errorf("--format %s contradicts the extension of %s", requested, f.path)
	default:
		return cmp.Or(requested, named), err
	}
}

// checkOutput returns a usage error if path is a directory, has no parent directory or is one of
// inputs. Commands call it before they start work. An empty path passes.
func checkOutput(path string, inputs []string) error {
	if path == "" || path == "-" {
		return nil
	}
	if directory, err := os.Stat(filepath.Dir(path)); err != nil || !directory.IsDir() {
		return usageError{fmt.Errorf("cannot write %s: there is no directory %s", path, filepath.Dir(path))}
	}
	target, err := os.Stat(path)
	if err == nil && target.IsDir() {
		return usageError{fmt.Errorf("cannot write %s: it is a directory", path)}
	}
	isTarget := func(input string) bool {
		source, err := os.Stat(input)
		if input == "-" {
			source, err = os.Stdin.Stat()
		}
		return err == nil && os.SameFile(source, target)
	}
	if err == nil && target.Mode().IsRegular() && slices.ContainsFunc(inputs, isTarget) {
		return usageError{fmt.Errorf("will not overwrite %s: it is an input", path)}
	}
	return nil
}

// checkTableOutput is checkOutput for a path that writeTableTo or writeMatrix will get.
func checkTableOutput(path string, inputs []string) error {
	if _, err := (&outputFlags{path: path}).resolveFormat(); err != nil {
		return usageError{err}
	}
	return checkOutput(path, inputs)
}

// writeTable writes t where and how the flags say.
func (a *app) writeTable(f *outputFlags, t file.Table) error {
	format, err := f.resolveFormat()
	if err != nil {
		return usageError{err}
	}
	return a.writeFile(cmp.Or(f.path, "-"), func(w io.Writer) error { return t.Write(w, format) })
}

// writeTableTo writes t in the format that path's extension names.
func (a *app) writeTableTo(path string, t file.Table) error {
	return a.writeTable(&outputFlags{path: path}, t)
}

// writeMatrix writes m as .npy, or as a table whose first column holds the row labels, if there are any.
func (a *app) writeMatrix(path string, m *mat.Dense, rowLabels, columnNames []string) error {
	if format, _ := file.FormatOf(path); format == file.NPY {
		return a.writeFile(path, func(w io.Writer) error { return file.WriteNPY(w, m) })
	}
	if columnNames == nil {
		columnNames = panel.DefaultNames(m.RawMatrix().Cols)
	}
	return a.writeTableTo(path, buildLabeledTable("index", rowLabels, m, columnNames))
}

// buildLabeledTable returns m after a column of row labels, under a title that no other column has.
func buildLabeledTable(title string, rowLabels []string, m *mat.Dense, columnNames []string) file.Table {
	columns := file.MatrixColumns(m, columnNames)
	if rowLabels == nil {
		return file.Table{Columns: columns}
	}
	for slices.Contains(columnNames, title) {
		title += "_"
	}
	return file.Table{Columns: slices.Insert(columns, 0, file.Text(title, rowLabels))}
}

// writeFile replaces the file at path atomically, unless it is an input. "-" is standard output.
func (a *app) writeFile(path string, write func(io.Writer) error) error {
	guardedWrite := func(w io.Writer) error { return writeGuarded(a.ctx, w, write) }
	if path == "-" {
		return guardedWrite(a.rawStdout)
	}
	if err := checkOutput(path, a.inputs); err != nil {
		return err
	}
	return file.Replace(a.ctx, path, guardedWrite)
}
