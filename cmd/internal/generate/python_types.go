package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// pythonKeywords are those that could name a flag.
var pythonKeywords = []string{"as", "class", "except", "for", "from", "global", "if", "import", "in", "is", "lambda", "not", "return", "with"}

// getPythonName returns the keyword argument for a flag: max_lags for max-lags, lambda_ for lambda.
func getPythonName(flagName string) string {
	if slices.Contains(pythonKeywords, flagName) {
		return flagName + "_"
	}
	return strings.ReplaceAll(flagName, "-", "_")
}

var outputVerb = regexp.MustCompile(`^(also )?(write|list|save|draw) `)

// getKind returns the name, in python/varfit/_types.py, of the type of a flag's argument.
func (f flag) getKind() string {
	isFile := f.placeholder == "FILE"
	switch {
	case f.valueType == "bool":
		return "bool"
	case f.valueType == "float64":
		return "float"
	case f.valueType == "int" || f.valueType == "int64" || f.valueType == "uint64":
		return "int"
	case f.placeholder == "DIR":
		return "FilePath"
	case isFile && outputVerb.MatchString(f.description):
		if strings.Contains(f.description, ".npy") || strings.Contains(f.description, ".png") || strings.Contains(f.description, "JSON") {
			return "FilePath"
		}
		return "TableOutput"
	case isFile && strings.Contains(f.description, "a group"):
		return "Groups"
	case isFile:
		return "Data"
	case f.takesNumbers && strings.HasPrefix(f.valueType, "string"):
		return "NumbersOrWord"
	case f.takesNumbers:
		return "Numbers"
	case f.placeholder == "date":
		return "Date"
	case strings.HasSuffix(f.valueType, "Slice"):
		return "Values"
	}
	return "Text"
}

// formatAnnotation returns the type annotation for a kind.
func formatAnnotation(kind string) string {
	if strings.ToLower(kind) == kind {
		return kind
	}
	return "types." + kind
}

var flagReference = regexp.MustCompile(`--[a-z][a-z-]*`)

const pythonLineWidth = 116 // within ruff.toml's limit, with the closing quotes

// wrapDocumentation returns help text as lines of a docstring, with flags spelled as arguments.
func wrapDocumentation(text, firstIndent, indent string) string {
	text = flagReference.ReplaceAllStringFunc(text, func(name string) string { return "`" + getPythonName(name[2:]) + "`" })
	text = strings.NewReplacer(`\`, `\\`, `"""`, `\"\"\"`).Replace(text)
	var lines strings.Builder
	line := firstIndent
	for k, word := range strings.Fields(text) {
		switch {
		case k == 0:
			line += word
		case len(line)+len(word) >= pythonLineWidth:
			lines.WriteString(line + "\n")
			line = indent + word
		default:
			line += " " + word
		}
	}
	return lines.String() + line + "\n"
}

// formatArgumentDocumentation returns a docstring's section on flags.
func formatArgumentDocumentation(flags []flag, indent string) string {
	var text strings.Builder
	for _, f := range flags {
		description := f.description
		if f.getKind() == "TableOutput" {
			description += "; True returns this table"
		}
		text.WriteString(wrapDocumentation(fmt.Sprintf("%s: %s", getPythonName(f.name), description), indent, indent+"    "))
	}
	return text.String()
}
