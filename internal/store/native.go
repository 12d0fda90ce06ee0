package store

import (
	"fmt"
	"reflect"

	"github.com/deltapipe/deltapipe/internal/model/patch"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Native is a stored value that would not be the same if it were written
// back from its JSON, such as a date, a set or a small long.
type Native struct {
	JSON []byte
	// Value is what the store's driver writes.
	Value any
	// Solid names the type, if its JSON has parts that the value has not.
	Solid string
}

// Natives is a tree of the natives at one place in a record and below it, by
// which an edit keeps their types. It is nil where there are none.
type Natives struct {
	here  Native
	below map[stream.Step]*Natives
}

// With adds a native to n, and returns the tree.
func (n *Natives) With(path stream.Path, native Native) *Natives {
	if len(path) > 0 {
		return n.withChild(path[0], n.At(path[0]).With(path[1:], native))
	}
	if n == nil {
		n = &Natives{}
	}
	n.here = native
	return n
}

func (n *Natives) withChild(step stream.Step, child *Natives) *Natives {
	if child == nil {
		return n
	}
	if n == nil {
		n = &Natives{}
	}
	if n.below == nil {
		n.below = map[stream.Step]*Natives{}
	}
	n.below[step] = child
	return n
}

// At returns the tree at a path.
func (n *Natives) At(path ...stream.Step) *Natives {
	for i := 0; n != nil && i < len(path); i++ {
		n = n.below[path[i]]
	}
	return n
}

// For returns the driver's value for v, or nil if v is to be written from its JSON.
func (n *Natives) For(v []byte) any {
	if n == nil || !value.Equal(n.here.JSON, v) {
		return nil
	}
	return n.here.Value
}

// IsSolid reports whether the value here can only be written whole.
func (n *Natives) IsSolid() bool { return n != nil && n.here.Solid != "" }

// Equal reports whether two values with the same JSON have the same types too.
func (n *Natives) Equal(other *Natives) bool { return n == other || reflect.DeepEqual(n, other) }

// without returns the tree after a deletion, which moves later elements up.
func (n *Natives) without(path stream.Path) (left *Natives) {
	if n == nil || len(path) == 0 {
		return nil
	}
	for step, child := range n.below {
		if step == path[0] {
			child = child.without(path[1:])
		} else if len(path) == 1 && path[0].Position > 0 && step.Position > path[0].Position {
			step.Position--
		}
		left = left.withChild(step, child)
	}
	return left
}

// in returns those natives that v still has in their places.
func (n *Natives) in(v []byte) (kept *Natives) {
	if n == nil {
		return nil
	}
	if n.For(v) != nil {
		return n
	}
	for _, member := range value.Members(v) {
		kept = kept.withChild(member.Step, n.At(member.Step).in(member.Value))
	}
	return kept
}

// around returns the place and the type of a solid value that path leads into, or "".
func (n *Natives) around(path stream.Path) (stream.Path, string) {
	for i := 0; n != nil && i < len(path); i, n = i+1, n.At(path[i]) {
		if n.IsSolid() {
			return path[:i], n.here.Solid
		}
	}
	return nil, ""
}

// CheckSplit refuses a block whose attributes take a solid value apart.
func (b *Block) CheckSplit() error {
	if b.Natives == nil {
		return nil
	}
	for _, attr := range b.Attrs() {
		if place, solid := b.Natives.around(PathOf(Field(attr.Name))); solid != "" {
			return fmt.Errorf("%.200s: %.80s is of the store's type %s, which the rules would split and so lose; give a --rule that keeps it whole",
				b.Key, Field(place.String()), solid)
		}
	}
	return nil
}

// KeepNatives gives After the natives of Before that outlast the edit. It
// refuses an edit of the inside of a solid one. The zero Result stands for a new value of the whole record.
func (c *Change) KeepNatives(edited patch.Result) error {
	if !c.IsUpdate() || c.Before.Natives == nil {
		return nil
	}
	after, err := c.After.Value()
	if err != nil {
		return err
	}
	natives := c.Before.Natives
	for _, path := range append(edited.Earlier, edited.Path) {
		if place, solid := natives.around(path); solid != "" {
			return fmt.Errorf("%.200s: %.80s is of the store's type %s, which an edit of %s would lose; put a whole new value there, or use the store's own client",
				c.Key, Field(place.String()), solid, path)
		}
	}
	if edited.Value == nil && len(edited.Path) > 0 {
		natives = natives.without(edited.Path)
	}
	c.After.Natives = natives.in(after)
	// An element that moves up may differ from the last in its type alone.
	for _, attr := range c.After.Attrs() {
		place := PathOf(Field(attr.Name))
		if !c.Before.Natives.At(place...).Equal(c.After.Natives.At(place...)) && value.Equal(c.Before.Attr(attr.Name), attr.Value) {
			c.Set = append(c.Set, attr)
		}
	}
	return nil
}

// A Retyper is a Store with several types of number.
type Retyper interface {
	// Retype returns a number as a Native's Value of the same type as like, or nil if it does not fit that type.
	Retype(like any, number []byte) any
}

// KeepNumberType gives the sum that an edit has written the type of the number that it replaces.
func (c *Change) KeepNumberType(sum patch.Result, types Retyper) {
	if !c.IsUpdate() {
		return
	}
	if old := c.Before.Natives.At(sum.Path...); old != nil {
		if native := types.Retype(old.here.Value, sum.Value); native != nil && old.For(sum.Value) == nil {
			c.After.Natives = c.After.Natives.With(sum.Path, Native{JSON: sum.Value, Value: native})
		}
	}
}
