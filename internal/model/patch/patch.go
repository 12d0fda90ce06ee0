// Package patch holds the edits that a user can make to a record's value,
// wherever the record is kept:
//
//	result, err := patch.Add(views, number.Int(1))("Page:home", whole)
//
// An edit never drops a value merely to make way for its path. Locks, versions
// and the rules of a database or a store are left to the caller.
package patch

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An Edit changes one place in whole, which is nil if there is no record yet.
// The key is for messages. An Edit leaves whole as it is, so it can be tried
// again, and another can go on from its result.
type Edit func(key string, whole []byte) (Result, error)

// A Result is what an Edit did.
type Result struct {
	// Whole is the record's new value, or nil if the record is gone.
	Whole []byte
	// Path is the place that changed. It is empty for the whole record.
	Path stream.Path
	// Value is what was written there, or nil if the place was removed.
	Value []byte
	// Earlier has the other places that InOrder changed.
	Earlier []stream.Path
}

// Set writes v at a path. Here and in the other edits, a nil path is the whole record.
func Set(path *record.Selector, v []byte) Edit {
	return func(key string, whole []byte) (Result, error) {
		_, at, err := locateForWrite(path, whole)
		if err != nil {
			return Result{}, err
		}
		return write(key, whole, at, v)
	}
}

// Push adds v to the end of the array at a path. A missing or null one starts empty.
func Push(path *record.Selector, v []byte) Edit {
	return func(key string, whole []byte) (Result, error) {
		held, at, err := locateForWrite(path, whole)
		if err != nil {
			return Result{}, err
		}
		if value.KindOf(held) != value.Array && !value.IsMissing(held) {
			return Result{}, fmt.Errorf("%s of %s is %s, which cannot be pushed to; put an array there first", nameOf(at), key, value.Preview(held))
		}
		return write(key, whole, at.Child(stream.Step{Position: value.Count(held) + 1}), v)
	}
}

// InOrder makes several writes into one edit. Each goes on from the one before.
func InOrder(writes ...Edit) Edit {
	return func(key string, whole []byte) (result Result, err error) {
		var earlier []stream.Path
		for _, write := range writes {
			if result, err = write(key, whole); err != nil {
				return Result{}, err
			}
			whole, result.Earlier, earlier = result.Whole, earlier, append(earlier, result.Path)
		}
		return result, nil
	}
}

// Add adds to the number at a path. A missing or null one counts from 0.
func Add(path *record.Selector, amount number.Number) Edit {
	return func(key string, whole []byte) (Result, error) {
		held, at, err := locateForWrite(path, whole)
		if err != nil {
			return Result{}, err
		}
		n, ok := number.Parse(held)
		if !ok && !value.IsMissing(held) {
			return Result{}, fmt.Errorf("%s of %s is %s, which cannot be added to; put a number there first", nameOf(at), key, value.Preview(held))
		}
		return write(key, whole, at, n.Add(amount).Append(nil))
	}
}

// Remove takes out a path that must be there. Later elements of an array move up.
func Remove(path *record.Selector) Edit {
	return func(key string, whole []byte) (Result, error) {
		held, at := locate(path, whole)
		if held == nil && path != nil {
			return Result{}, record.NoPath(key, whole, path)
		}
		rest, err := value.Delete(whole, at)
		return Result{Whole: rest, Path: at}, err
	}
}

// locate returns what a selector finds and where, or else nil and where it would be written.
func locate(path *record.Selector, whole []byte) (held []byte, at stream.Path) {
	if path == nil {
		return whole, nil
	}
	if held, at = path.In(whole); held == nil {
		at = path.Path()
	}
	return held, at
}

// locateForWrite refuses rounds[], which would make a field with brackets in its name, unless there is one.
func locateForWrite(path *record.Selector, whole []byte) (held []byte, at stream.Path, err error) {
	if held, at = locate(path, whole); held != nil || path == nil {
		return held, at, nil
	}
	array, _, hasBrackets := strings.Cut(path.Text, "[]")
	if _, notAPath := stream.ParsePath(path.Text); hasBrackets && notAPath != nil {
		err = fault.At(path.Text, len(array), "[] is no position; to add an element use push KEY %s VALUE, and for a field of this name write %s", cmp.Or(array, "PATH"), at)
	}
	return nil, at, err
}

func write(key string, whole []byte, at stream.Path, v []byte) (Result, error) {
	held := whole
	for i, step := range at {
		if needed := value.ContainerFor(step); !value.IsMissing(held) && value.KindOf(held) != needed {
			return Result{}, fmt.Errorf("%s cannot have %s, since %s stands where that needs %s; replace %s first",
				key, at, value.Preview(held), needed, nameOf(at[:i]))
		}
		held = value.Get(held, at[i:i+1])
	}
	whole, err := value.Set(whole, at, v)
	return Result{Whole: whole, Path: at, Value: v}, err
}

func nameOf(at stream.Path) string { return cmp.Or(at.String(), "the whole value") }
