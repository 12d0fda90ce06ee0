// Package fault marks the errors that have an exit status of their own, and
// words the hints that messages share.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/stream"
)

// The exit statuses of every command.
const (
	StatusFailed   = 1 // bad data or I/O
	StatusUsage    = 2
	StatusConflict = 3 // a stale --if-version
)

type statusError struct {
	error
	status int
}

func (e *statusError) Unwrap() error { return e.error }

// Status returns the exit status that err calls for.
func Status(err error) int {
	if marked, ok := errors.AsType[*statusError](err); ok {
		return marked.status
	}
	if errors.As(err, new(bucket.PlaceError)) {
		return StatusUsage
	}
	return StatusFailed
}

// WithStatus makes err end the command with the given exit status.
func WithStatus(status int, err error) error { return &statusError{err, status} }

// Usage returns an error about how the command was called.
func Usage(format string, args ...any) error {
	return WithStatus(StatusUsage, fmt.Errorf(format, args...))
}

// Conflict returns the error for a write that another writer got ahead of.
func Conflict(format string, args ...any) error {
	return WithStatus(StatusConflict, fmt.Errorf(format, args...))
}

type finding struct{ error }

func (f finding) Unwrap() error { return f.error }

// Finding marks the error of a check that ran to its end and found something amiss. What it has printed is whole.
func Finding(err error) error { return finding{err} }

// IsFinding reports whether err is a Finding.
func IsFinding(err error) bool { return errors.As(err, new(finding)) }

// At returns a usage error that shows arg with a caret under a byte offset.
// Of a long arg, it shows only what is near the caret.
func At(arg string, offset int, format string, args ...any) error {
	arg, offset = excerpt(arg, max(0, min(offset, len(arg))))
	shown := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, arg)
	column := utf8.RuneCountInString(arg[:offset])
	return Usage("%s\n  %s\n  %s^", fmt.Sprintf(format, args...), shown, strings.Repeat(" ", column))
}

// excerpt cuts a long text down to the bytes around an offset, and returns where that then is.
func excerpt(text string, offset int) (string, int) {
	const longest, reach = 400, 60
	if len(text) <= longest {
		return text, offset
	}
	before, after := text[:offset], text[offset:]
	if len(before) > reach {
		before = "…" + strings.ToValidUTF8(before[len(before)-reach:], "")
	}
	if len(after) > reach {
		after = strings.ToValidUTF8(after[:reach], "") + "…"
	}
	return before + after, len(before)
}

// InPath turns an error from parsing a path in an argument into a usage error
// with a caret. The path starts at the given offset of arg.
func InPath(arg string, offset int, err error) error {
	if bad, ok := errors.AsType[*stream.PathError](err); ok {
		return At(arg, offset+bad.Offset, "%s", bad.Reason)
	}
	return err
}

// Suggest returns "; did you mean X?" for the known name nearest to name, or
// "" if none is near.
func Suggest(name string, known []string) string {
	best, bestDistance := "", 2*max(2, utf8.RuneCountInString(name)/2)+2
	name = strings.ToLower(name)
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		lower := strings.ToLower(candidate)
		distance := 2 * levenshtein.ComputeDistance(name, lower)
		if strings.HasSuffix(lower, "."+name) || strings.HasPrefix(lower, name+".") || strings.HasPrefix(name, lower+".") {
			distance = min(distance, 5) // a part of the path ranks just behind two slips
		}
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

// Count returns "1 record" or "2 records", for nouns with a regular plural.
func Count[N ~int | ~int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
