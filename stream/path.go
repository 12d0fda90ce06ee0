package stream

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// A Step goes into a field of an object or a position of an array.
type Step struct {
	Field string
	// Position counts from 1. It is 0 in a step into Field.
	Position int
}

// AnyPosition is the Position of [*], which only patterns may hold.
const AnyPosition = -1

// A Path leads to a place in a value. The empty path is the whole value.
type Path []Step

// Child returns a new path, one step longer than p.
func (p Path) Child(step Step) Path { return append(slices.Clip(p), step) }

// HasPrefix reports whether p is prefix, or lies below it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// String returns the one spelling of p that names an attribute.
func (p Path) String() string {
	if len(p) == 1 && p[0].Position == 0 && isBareName(p[0].Field) {
		return p[0].Field
	}
	var text []byte
	for i, step := range p {
		switch {
		case step.Position == AnyPosition:
			text = append(text, "[*]"...)
		case step.Position > 0:
			text = append(strconv.AppendInt(append(text, '['), int64(step.Position), 10), ']')
		case !isBareName(step.Field):
			text = append(jsontext.AppendString(append(text, '['), step.Field), ']')
		case i > 0:
			text = append(append(text, '.'), step.Field...)
		default:
			text = append(text, step.Field...)
		}
	}
	return string(text)
}

// A PathError says where text stops being a path.
type PathError struct {
	Text   string
	Offset int
	Reason string
	// BadPosition is set when the fault is a position such as [0], so that the
	// text was surely meant as a path.
	BadPosition bool
}

func (e *PathError) Error() string { return fmt.Sprintf("%.80q is not a path: %s", e.Text, e.Reason) }

// ParsePath reads a path such as games[1].opponent or labels["a.b"].
// The error is a *PathError.
func ParsePath(text string) (Path, error) { return parsePath(text, false) }

// ParsePattern is ParsePath, but also accepts [*].
func ParsePattern(text string) (Path, error) { return parsePath(text, true) }

func parsePath(text string, wildcards bool) (Path, error) {
	var path Path
	for i := 0; i < len(text); {
		step, end, err := ScanStep(text, i, len(path) == 0)
		switch {
		case err != nil:
			return nil, err
		case step.Position == AnyPosition && !wildcards:
			return nil, &PathError{text, i, "[*] cannot be used here; name one position, such as [1]", true}
		case len(path) == MaxDepth:
			return nil, &PathError{text, i, fmt.Sprintf("it is deeper than the limit of %d levels", MaxDepth), true}
		}
		path, i = append(path, step), end
	}
	return path, nil
}

// ScanStep reads the step at text[i] and returns its end, for languages that
// embed paths. The first step of a path has no dot before it.
func ScanStep(text string, i int, first bool) (step Step, end int, err error) {
	const cure = `write a name with other characters than letters, digits, _ and - as ["name"]`
	switch {
	case strings.HasPrefix(text[i:], "["):
		return scanBracket(text, i)
	case first:
	case strings.HasPrefix(text[i:], "."):
		i++
	default:
		return Step{}, 0, &PathError{Text: text, Offset: i, Reason: cure}
	}
	n := BareNameLen(text[i:])
	if n == 0 {
		return Step{}, 0, &PathError{Text: text, Offset: i, Reason: "expected a field name; " + cure}
	}
	return Step{Field: text[i : i+n]}, i + n, nil
}

func scanBracket(text string, open int) (Step, int, error) {
	inside := text[open+1:]
	if strings.HasPrefix(inside, `"`) {
		quoted := []byte(inside)
		n, _, err := jsontext.Scan(quoted, 0)
		if err != nil || !strings.HasPrefix(inside[n:], "]") {
			return Step{}, 0, &PathError{Text: text, Offset: open + 1, Reason: "expected a JSON string and then ]"}
		}
		if err := jsontext.CheckName(quoted[:n]); err != nil {
			return Step{}, 0, &PathError{Text: text, Offset: open + 1, Reason: err.Error()}
		}
		return Step{Field: string(jsontext.Unquote(quoted[:n]))}, open + n + 2, nil
	}
	inside, _, closed := strings.Cut(inside, "]")
	end := open + len(inside) + 2
	if closed && inside == "*" {
		return Step{Position: AnyPosition}, end, nil
	}
	if closed && strings.Contains(inside, ":") {
		return Step{}, 0, &PathError{Text: text, Offset: open + 1, Reason: "a slice counts from 1, and only an expression can have one, as in: pi 'month=day[1:7]'"}
	}
	digits := strings.TrimPrefix(inside, "-")
	if !closed || digits == "" || strings.Trim(digits, "0123456789") != "" {
		return Step{}, 0, &PathError{Text: text, Offset: open + 1, Reason: `expected a position or a "quoted name", and then ]`}
	}
	position, _ := strconv.Atoi(inside) // out of range comes back as the nearest int
	switch {
	case position < 1:
		return Step{}, 0, &PathError{text, open + 1, "positions count from 1, so the first element is [1]", true}
	case position > MaxLine/2:
		return Step{}, 0, &PathError{text, open + 1, "no record within the limit of 64 MiB has such a position", true}
	}
	return Step{Position: position}, end, nil
}
