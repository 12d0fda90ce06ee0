package ledger

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Names are the top-level fields that a class's records have had, spelled as paths. They let
// a query tell a misspelt field from one that is only absent today. Copies of a Meta share
// the lists, so these are never changed in place.
type Names struct {
	// Always are those that every record has had at all times, and Sometimes the others.
	Always    []string `json:"always,omitempty"`
	Sometimes []string `json:"sometimes,omitempty"`
}

// mostNames bounds the lists, since names can be ids.
const mostNames = 200

// All returns both kinds.
func (n Names) All() []string { return slices.Concat(n.Always, n.Sometimes) }

// IsComplete reports whether some names are known, and none was left out for want of room.
func (n Names) IsComplete() bool { return len(n.All()) > 0 && len(n.All()) < mostNames }

// ForgetNames empties the class's Names. Like those of a class from an earlier
// release, they start again from the live records at the next write.
func (c *Class) ForgetNames() { c.Meta.Names, c.Meta.Nested, c.names = Names{}, Names{}, nil }

// AddNames takes in the Names of another part of the class's history.
func (c *Class) AddNames(part *Meta) {
	c.loadNames()
	c.nested.add(part)
	other := part.Names
	for _, name := range other.All() {
		c.learnName(name, &c.Meta.Names.Sometimes)
	}
	for _, name := range c.Meta.Names.Always {
		if len(other.All()) > 0 && !slices.Contains(other.Always, name) {
			c.Meta.Names.demote(name)
		}
	}
}

func (c *Class) loadNames() {
	if c.names != nil {
		return
	}
	c.names, c.nested = map[string]bool{}, loadNested(&c.Meta.Nested)
	for _, name := range c.Meta.Names.All() {
		c.names[name] = true
	}
	if len(c.names) == 0 {
		for _, key := range c.Keys() {
			c.learnWhole(c.Record(key).Attrs())
		}
	}
}

// learnNames takes in a line before it is applied.
func (c *Class) learnNames(e *stream.Event) {
	c.loadNames()
	switch e.Op {
	case stream.Create, stream.State:
		c.learnWhole(e.Set)
	case stream.Update:
		for _, attr := range e.Set {
			c.learnAttr(attr, &c.Meta.Names.Sometimes)
		}
		for _, name := range e.Unset {
			c.Meta.Names.demote(c.fieldOf(name))
		}
	}
}

func (c *Class) learnWhole(attrs []stream.Attr) {
	names := &c.Meta.Names
	list := &names.Sometimes
	if len(c.names) == 0 {
		list = &names.Always
	}
	for _, attr := range attrs {
		c.learnAttr(attr, list)
	}
	next := 0 // records mostly have their fields in one order
	for _, name := range names.Always {
		has := func(attr stream.Attr) bool { return c.fieldOf(attr.Name) == name }
		if i := slices.IndexFunc(attrs[next:], has); i >= 0 {
			next += i + 1
		} else if !slices.ContainsFunc(attrs[:next], has) {
			c.Meta.Names.demote(name)
		}
	}
}

func (c *Class) learnAttr(attr stream.Attr, list *[]string) {
	field := c.fieldOf(attr.Name)
	isNew := c.learnName(field, list)
	isFlat := c.byField && len(c.Meta.Nested.Always) == 0 && value.IsLeaf(attr.Value)
	if !isFlat && c.names[field] {
		c.nested.learn(attr, isNew)
	}
}

func (c *Class) learnName(name string, list *[]string) (isNew bool) {
	isNew = name != "" && len(c.names) < mostNames && !c.names[name]
	if isNew {
		c.names[name] = true
		*list = append(slices.Clip(*list), name)
	}
	return isNew
}

func (n *Names) demote(name string) {
	if i := slices.Index(n.Always, name); i >= 0 {
		n.Always, n.Sometimes = slices.Concat(n.Always[:i], n.Always[i+1:]), append(slices.Clip(n.Sometimes), name)
	}
}

// fieldOf returns the first step of an attribute's name, which is "" for a whole record.
func (c *Class) fieldOf(attr string) string {
	if c.byField {
		return attr
	}
	_, end, _ := stream.ScanStep(attr, 0, true)
	return attr[:end]
}
