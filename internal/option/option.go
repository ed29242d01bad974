// Package option has the errors that refer to a field of an options struct. The library names the
// Go field; a front end substitutes its own name for it, such as a flag, with [FormatError].
package option

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Error reports an option whose value violates a constraint.
type Error struct {
	Field string // the name of the options struct's field; empty if Constraint is the whole message
	Value any    // the rejected value; nil if the constraint rejects every value

	// Constraint completes the sentence "it …", as in "must be between 0 and 1". It refers to
	// another field as {Field}.
	Constraint string
}

func (e *Error) Error() string { return e.format(getGoName) }

var fieldReference = regexp.MustCompile(`\{[A-Z]\w*\}`)

func (e *Error) format(getName func(field string) string) string {
	constraint := fieldReference.ReplaceAllStringFunc(e.Constraint, func(reference string) string {
		return getName(strings.Trim(reference, "{}"))
	})
	if e.Field == "" {
		return constraint
	}
	if e.Value == nil {
		return getName(e.Field) + " " + constraint
	}
	return fmt.Sprintf("%s is %v; it %s", getName(e.Field), e.Value, constraint)
}

// Name is the name of an options struct's field, as an argument of [Errorf].
type Name string

// Errorf returns an error in the data whose message suggests options: the arguments of type [Name].
// It does not wrap errors.
func Errorf(format string, args ...any) error { return &dataError{format, args} }

type dataError struct {
	template string
	args     []any
}

func (e *dataError) Error() string { return e.format(getGoName) }

func (e *dataError) format(getName func(field string) string) string {
	args := make([]any, len(e.args))
	for i, arg := range e.args {
		args[i] = arg
		if name, ok := arg.(Name); ok {
			args[i] = getName(string(name))
		}
	}
	return fmt.Sprintf(e.template, args...)
}

type formatter interface {
	error
	format(getName func(field string) string) string
}

// FormatError returns err's message with each field name replaced by getName's result.
func FormatError(err error, getName func(field string) string) string {
	inner, ok := errors.AsType[formatter](err)
	if !ok {
		return err.Error()
	}
	return strings.Replace(err.Error(), inner.Error(), inner.format(getName), 1)
}

func getGoName(field string) string { return field }
