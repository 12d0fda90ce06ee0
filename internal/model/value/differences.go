package value

import (
	"bytes"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

// Differences visits each deepest place at which two values differ, in the order of the
// names, with what stands there in each. Any of these may be absent. visit must not keep the path.
func Differences(old, current []byte, visit func(path stream.Path, old, current []byte) error) error {
	if bytes.Equal(old, current) {
		return nil
	}
	return differences(nil, &reading{Canonical(old)}, &reading{Canonical(current)}, visit)
}

// A reading is what is left of a canonical value. Two are read side by side and
// only once, so that neither their length nor their depth costs more than their text.
type reading struct{ rest []byte }

// take returns the value or the name that comes next, or nil if the value is absent.
func (r *reading) take() (taken []byte) {
	if len(r.rest) > 0 {
		end := jsontext.Skip(r.rest, 0)
		taken, r.rest = r.rest[:end], r.rest[end:]
	}
	return taken
}

func (r *reading) skip(c byte) {
	if r.rest[0] == c {
		r.rest = r.rest[1:]
	}
}

// nextStep returns the step to a container's next member, without moving past its name.
func (r *reading) nextStep(kind Kind, position int) (step stream.Step, more bool) {
	switch r.skip(','); {
	case r.rest[0] == ']' || r.rest[0] == '}':
		return step, false
	case kind == Array:
		return stream.Step{Position: position}, true
	}
	return stream.Step{Field: string(jsontext.Unquote(r.rest[:jsontext.Skip(r.rest, 0)]))}, true
}

// member moves on to the value of the next member if it is due. Otherwise it returns an absent value.
func (r *reading) member(kind Kind, due bool) *reading {
	if !due {
		return &reading{}
	}
	if kind == Object {
		r.take()
		r.skip(':')
	}
	return r
}

// differences moves past one value of each reading.
func differences(path stream.Path, old, current *reading, visit func(stream.Path, []byte, []byte) error) error {
	kind := KindOf(old.rest)
	if kind < Array || kind != KindOf(current.rest) {
		if was, now := old.take(), current.take(); !bytes.Equal(was, now) {
			return visit(path, was, now)
		}
		return nil
	}
	old.rest, current.rest, path = old.rest[1:], current.rest[1:], append(path, stream.Step{})
	for position := 1; ; position++ {
		step, inOld := old.nextStep(kind, position)
		other, inCurrent := current.nextStep(kind, position)
		switch {
		case !inOld && !inCurrent:
			old.rest, current.rest = old.rest[1:], current.rest[1:]
			return nil
		case !inOld || inCurrent && other.Field < step.Field:
			step, inOld = other, false
		case other != step:
			inCurrent = false
		}
		path[len(path)-1] = step
		if err := differences(path, old.member(kind, inOld), current.member(kind, inCurrent), visit); err != nil {
			return err
		}
	}
}
