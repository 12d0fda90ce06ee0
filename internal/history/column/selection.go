package column

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// A Selection says what a reader wants of some lines. The zero value wants all but the ticks.
// Its functions may be called from any goroutine.
type Selection struct {
	// Key, if set, chooses records. It must not keep the bytes.
	Key func(key []byte) Interest
	// Attr, if set, chooses the attributes of updates. An update with none of them is left out.
	Attr func(name string) bool
	// NarrowWholes applies Attr to state and create lines too.
	NarrowWholes bool
	// Sought, if set, does so in a block of columns that has all of these names.
	Sought []string
	// UpdateAttr, if set, takes the place of Attr for updates in a block of columns.
	UpdateAttr func(name string) bool
	Ticks      bool
	// AsText makes AppendLines quick, and rules out Next. Of the other fields, only Ticks and To may be set with it.
	AsText bool
	// OnlyDeletes leaves out every other line.
	OnlyDeletes bool
	// NoValues may give attributes without their values. Extra fields keep theirs.
	NoValues bool
	// To, if set, is the first time that is not wanted.
	To *stream.Time
	// From, if set, tells that only the state matters before that time. Those updates make runs, which have just their last values.
	From *stream.Time
	// Horizon, if set, lets updates make runs, and records come one after another within each of its stretches.
	Horizon flow.Horizon
	// AnyOrder lets the records within an instant come in any order.
	AnyOrder bool
	// Unordered is From for all lines. It keeps only the order of each record's own, and gives them all the time First.
	Unordered bool
	First     stream.Time
}

func (s *Selection) keepsOnlyLast(t stream.Time) bool {
	return s.Unordered || s.From != nil && t < *s.From
}

// An Interest is how much is wanted of one record.
type Interest uint8

// The interests.
const (
	Nothing Interest = iota
	Outline          // all but its updates
	Everything
)

// InterestIn answers for any line's key. A line without one has the empty key.
func (s *Selection) InterestIn(key []byte) Interest {
	if s.Key == nil || len(key) == 0 {
		return Everything
	}
	return s.Key(key)
}

// Narrows reports whether Attr applies to lines of a kind.
func (s *Selection) Narrows(op stream.Op) bool {
	return s.Attr != nil && (op == stream.Update || s.NarrowWholes)
}

// A form is a shape as a Selection leaves it.
type form struct {
	op         stream.Op
	dropped    bool
	set, extra []string
	unset      []string
	// steps take a line's values from the columns that are read.
	steps  []step
	values int32 // how many of them are kept
}

type step struct {
	column uint8
	kept   bool
}

// narrow makes the forms, and marks the columns that they need for updates and for the other lines.
func (d *decoder) narrow(forms []form, s *Selection) []form {
	inUpdates, inWholes := d.choose(s.Attr), d.choose(nil)
	lacks := func(name string) bool {
		return !slices.ContainsFunc(d.head.fields, func(f field) bool { return f.name == name })
	}
	if s.NarrowWholes || s.Sought != nil && !slices.ContainsFunc(s.Sought, lacks) {
		inWholes = inUpdates
	}
	if s.UpdateAttr != nil {
		inUpdates = d.choose(s.UpdateAttr)
	}
	keeps := func(op stream.Op, number int) bool {
		return !s.OnlyDeletes && (op == stream.Update && inUpdates[number] || op != stream.Update && inWholes[number])
	}
	d.forUpdates, d.forOthers = [mostColumns]bool{}, [mostColumns]bool{}
	forms = encoding.Resized(forms, len(d.head.shapes))
	for i, shape := range d.head.shapes {
		f := &forms[i]
		*f = form{op: shape.op, set: f.set[:0], extra: f.extra[:0], unset: f.unset[:0], steps: f.steps[:0]}
		for _, number := range shape.fields {
			if keeps(shape.op, number) {
				d.keep(f, &d.head.fields[number], s)
			}
		}
		f.dropped = s.OnlyDeletes && f.op != stream.Delete || f.op == stream.Tick && !s.Ticks && !s.AsText || f.op == stream.Update && (s.Attr != nil || s.UpdateAttr != nil) && len(f.set)+len(f.unset) == 0
	}
	for i, shape := range d.head.shapes {
		for _, number := range shape.fields {
			if f := &d.head.fields[number]; f.role != unsetRole && d.needed(shape.op)[f.column] {
				kept := keeps(shape.op, number) && (!s.NoValues || f.role == extraRole)
				forms[i].steps = append(forms[i].steps, step{uint8(f.column), kept})
				if kept {
					forms[i].values++
				}
			}
		}
	}
	return forms
}

// choose returns, for each field, whether it is wanted.
func (d *decoder) choose(attr func(name string) bool) []bool {
	wanted := make([]bool, len(d.head.fields))
	for i, f := range d.head.fields {
		wanted[i] = attr == nil || f.role == extraRole || attr(f.name)
	}
	return wanted
}

func (d *decoder) needed(op stream.Op) *[mostColumns]bool {
	if op == stream.Update {
		return &d.forUpdates
	}
	return &d.forOthers
}

func (d *decoder) keep(into *form, f *field, s *Selection) {
	switch f.role {
	case unsetRole:
		into.unset = append(into.unset, f.name)
		return
	case setRole:
		if into.set = append(into.set, f.name); s.NoValues && into.op != stream.Update { // an update's column may have its flag
			return
		}
	default:
		into.extra = append(into.extra, f.name)
	}
	d.needed(into.op)[f.column] = true
}
