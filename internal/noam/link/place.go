// Package link keeps the patterns of document modelling current on a stream:
// lookups, embedded copies, and collections extracted into records.
//
//	place, err := link.ParsePlace("Player.games[*].opponent")
//	fields, err := join.ParseFields("firstName,score")
//	operator, err := link.NewEmbed(place, "", fields, out, warn)
package link

import (
	"iter"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Place is a path, which may hold [*], in the records of one class. It
// remembers what it has seen, in order to tell a mistake.
type Place struct {
	Text, Class string

	readings []stream.Path // the preferred one first
	tops     []string      // the top-level fields that they start with

	// sawTop is set once a record has had the place's top-level field, and isOptional if the class has that only at times.
	matched, sawClass, sawTop, isOptional bool
	isLive, checked                       bool
	known, otherClasses                   record.Names
}

// ParsePlace reads Class.PATH. Its error is a usage error.
func ParsePlace(text string) (*Place, error) {
	class, selector, err := record.ParseClassPattern(text)
	if err != nil {
		return nil, err
	}
	if selector.IsKeyPart() {
		return nil, fault.At(text, len(class)+1, "expected a path in the record's value; copy %s to a field first, with pi --keep", selector.Text)
	}
	p := &Place{Text: text, Class: class, readings: selector.Paths()}
	for _, reading := range p.readings {
		p.tops = append(p.tops, reading[:1].String())
	}
	return p, nil
}

// Covers reports whether a key is of the place's class. It must see every key.
func (p *Place) Covers(key string) bool {
	class, _ := stream.SplitKey(key)
	if class == p.Class {
		p.sawClass = true
		return true
	}
	if !p.sawClass {
		p.otherClasses.Add(class)
	}
	return false
}

// Touched reports whether e, about a record of the class, may change what is there.
func (p *Place) Touched(e *stream.Event) bool {
	return e.Op != stream.Update || slices.ContainsFunc(e.Unset, p.concerns) ||
		slices.ContainsFunc(e.Set, func(attr stream.Attr) bool { return p.concerns(attr.Name) })
}

func (p *Place) concerns(attr string) bool {
	top := record.TopField(attr)
	return top == "" || slices.Contains(p.tops, top)
}

// Find returns the values at the place in r, other than null, each with its path.
func (p *Place) Find(r *record.Record) ([]Found, error) {
	relevant, _ := p.divide(r)
	whole, err := assemble(r.Key, relevant)
	if err != nil {
		return nil, err
	}
	return p.findIn(r, whole), nil
}

// Found is one value at a place.
type Found struct {
	Path  stream.Path
	Value []byte
	// positions are those that [*] stood for.
	positions []int
}

func (p *Place) findIn(r *record.Record, whole []byte) (all []Found) {
	for _, pattern := range p.readings {
		present := false
		for path, v := range value.Find(whole, pattern) {
			if present = true; !value.IsMissing(v) {
				all = append(all, Found{path, v, slices.Collect(positions(pattern, path))})
			}
		}
		if present {
			p.matched = true
			return all
		}
		p.matched = p.matched || endsAtEmptyArray(whole, pattern)
	}
	if !p.matched {
		for _, attr := range r.Attrs() {
			p.known.Learn(attr.Name, attr.Value)
			p.sawTop = p.sawTop || p.concerns(attr.Name)
		}
	}
	return nil
}

func positions(pattern, path stream.Path) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, step := range pattern {
			if step.Position == stream.AnyPosition && !yield(path[i].Position) {
				return
			}
		}
	}
}

// endsAtEmptyArray tells a collection that has no elements yet from a misspelled one.
func endsAtEmptyArray(whole []byte, pattern stream.Path) bool {
	last := len(pattern) - 1
	if pattern[last].Position == stream.AnyPosition {
		for _, v := range value.Find(whole, pattern[:last]) {
			if value.KindOf(v) == value.Array {
				return true
			}
		}
	}
	return false
}

// Check is record.Watch.Check for the place, and must see the same lines.
func (p *Place) Check(e *stream.Event, warn fault.Warn) error {
	switch {
	case e.Op == stream.Begin:
		declared := record.DeclaredNames(e.Extra)
		p.isOptional, p.isLive = slices.ContainsFunc(declared, p.concerns), e.Live()
		p.matched = p.matched || slices.Contains(declared, p.firstPath())
	case !p.checked && (e.Op == stream.End || p.isLive && p.sawClass && header.IsPresent(e)):
		p.checked = true
		return p.doubt(warn)
	}
	return nil
}

// firstPath spells the place as names are kept, with [1] for any element.
func (p *Place) firstPath() string { return strings.ReplaceAll(p.readings[0].String(), "[*]", "[1]") }

func (p *Place) doubt(warn fault.Warn) error {
	if !p.sawClass {
		if p.otherClasses.IsEmpty() {
			return nil
		}
		hint := p.otherClasses.Suggest(&record.Selector{Text: p.Class})
		return warn.Doubt(fault.NoClass, p.Class, "no record is of class "+p.Class+hint, p.otherClasses.HasNearMiss(p.Class))
	}
	if p.matched || p.isOptional && !p.sawTop {
		return nil
	}
	path := p.firstPath()
	hint := strings.ReplaceAll(p.known.Suggest(&record.Selector{Text: path}), "[1]", "[*]")
	hint = strings.Replace(hint, "mean ", "mean "+p.Class+".", 1)
	return warn.Doubt(fault.NoPath, p.Text, "no record has "+p.Text+hint, p.known.HasNearMiss(path))
}
