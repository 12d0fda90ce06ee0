package expression

import (
	"iter"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// mostDecoded is the size up to which an input is decoded whole, which takes many times its size.
const mostDecoded = 64 << 10

// A packed is a larger array or object, or one inside that, which stays JSON text
// for as long as it can. It is valid for one evaluation.
type packed struct {
	x      *Expr
	text   []byte
	length int // 0 until it is counted
	opened any // nil until it is unpacked
}

const (
	packedCost = 64
	aLargeOne  = "unpacking a large array or object"
)

// shallow decodes a scalar, and packs anything else.
func (x *Expr) shallow(v []byte) any {
	if value.KindOf(v) >= value.Array {
		return &packed{x: x, text: v}
	}
	return decodeScalar(v)
}

func (p *packed) isArray() bool { return p.text[0] == '[' }

func (p *packed) count() int {
	if p.length == 0 {
		p.x.spend(aLargeOne, len(p.text)/2)
		for range value.Children(p.text) {
			p.length++
		}
	}
	return p.length
}

func (p *packed) unpackingCost() int {
	if p.isArray() {
		return len(p.text)/2 + p.count()*(slotCost+8)
	}
	return len(p.text)/2 + objectCost + p.count()*fieldCost
}

// unpacked returns v with its first level decoded, if it is packed.
func unpacked(v any) any {
	p, isPacked := v.(*packed)
	if !isPacked {
		return v
	}
	if p.opened != nil {
		return p.opened
	}
	p.x.spend(aLargeOne, p.unpackingCost())
	child := func(text []byte) any {
		if kind := value.KindOf(text); kind >= value.Array {
			p.x.spend(aLargeOne, packedCost)
		} else if kind == value.String {
			p.x.spend(aLargeOne, len(text))
		}
		return p.x.shallow(text)
	}
	if p.isArray() {
		list := make([]any, 0, p.count())
		for _, text := range value.Children(p.text) {
			list = append(list, child(text))
		}
		p.opened = list
	} else {
		object := make(map[string]any, p.count())
		for step, text := range value.Children(p.text) {
			object[strings.Clone(step.Field)] = child(text)
		}
		p.opened = object
	}
	return p.opened
}

// isWorthUnpacking reports whether p is long enough that many lookups would be slow, and small enough to afford.
func (p *packed) isWorthUnpacking() bool {
	return p.opened != nil || len(p.text) > 1<<10 && p.unpackingCost()+p.count()*packedCost < p.x.left/2
}

// child looks up a field or a position without unpacking.
func (p *packed) child(step stream.Step) []byte {
	p.x.spend(aLargeOne, len(p.text)/2)
	return value.Get(p.text, stream.Path{step})
}

func (p *packed) member(step any) any {
	if p.isWorthUnpacking() {
		return p.x.member(unpacked(p), step)
	}
	if !p.isArray() {
		return p.x.shallow(p.child(stream.Step{Field: p.x.fieldName(step)}))
	}
	if i := index(step, p.count(), 0); i >= 1 {
		return p.x.shallow(p.child(stream.Step{Position: i}))
	}
	return nil
}

// answer is for the functions of one argument that need no unpacking.
func (p *packed) answer(function string) (result any, ok bool) {
	switch {
	case !p.isArray():
		return nil, false
	case function == "first":
		return p.member(1), true
	case function == "last":
		return p.member(-1), true
	case function == "len":
		return p.count(), true
	}
	return nil, false
}

// elements yields those of a list without unpacking it, and nothing for any other value.
func (x *Expr) elements(what string, v any) iter.Seq[any] {
	return func(yield func(any) bool) {
		if p, isPacked := v.(*packed); isPacked && p.isArray() && !p.isWorthUnpacking() {
			x.spend(what, len(p.text))
			for _, text := range value.Children(p.text) {
				if !yield(x.shallow(text)) {
					return
				}
			}
			return
		}
		list, _ := asList(v)
		for _, element := range list {
			if x.spend(what, stepCost); !yield(element) {
				return
			}
		}
	}
}

// appendTo spells p as it would be spelled had it been decoded, one small piece at a time.
func (p *packed) appendTo(dst []byte) []byte {
	if len(p.text) <= mostDecoded {
		whole, _ := decode(&p.x.parser, p.text) // it lies inside a record, and so is not too deep
		return appendJSON(dst, whole)
	}
	if dst = slices.Grow(dst, len(p.text)); !p.isArray() {
		return appendJSON(dst, unpacked(p))
	}
	dst = append(dst, '[')
	for _, text := range value.Children(p.text) {
		dst = append(appendJSON(dst, p.x.shallow(text)), ',')
	}
	return append(dst[:len(dst)-1], ']')
}

func decodeScalar(v []byte) any {
	switch value.KindOf(v) {
	case value.Bool:
		return v[0] == 't'
	case value.Number:
		return decodeNumber(v)
	case value.String:
		return string(jsontext.Unquote(v))
	}
	return nil
}

// input decodes a value of the record, which adds to the budget.
func (x *Expr) input(v []byte) (any, error) {
	x.grant(len(v))
	switch {
	case value.KindOf(v) < value.Array:
		x.spend("reading the record", len(v))
		return decodeScalar(v), nil
	case len(v) > mostDecoded:
		return x.shallow(v), nil
	}
	x.spend("reading the record", slotCost*len(v))
	return decode(&x.parser, v)
}
