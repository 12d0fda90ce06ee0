package events

import (
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// A repeatCache stands before a class's Repeats. Most events have the fields of the one
// before, in the same order, so the nth field that is compared needs no hash and no look-up.
type repeatCache struct {
	fields []cachedField
	next   int
}

type cachedField struct {
	name         []byte
	parent, hash ledger.PathHash
	// last is the time of its latest repeat. Its first is in the Repeats already, if it isRepeated.
	last       stream.Time
	isRepeated bool
}

const mostCached = 1000

// nextField returns the entry for the next field of an event. It lasts until the next call.
func (c *class) nextField(parent ledger.PathHash, name string) *cachedField {
	cache := &c.cache
	if cache.next == len(cache.fields) {
		cache.fields = append(cache.fields, cachedField{parent: parent, hash: parent.Field("")})
	}
	f := &cache.fields[cache.next]
	cache.next = (cache.next + 1) % mostCached
	if f.parent != parent || string(f.name) != name {
		f.flush(c.repeats)
		*f = cachedField{name: append(f.name[:0], name...), parent: parent, hash: parent.Field(name)}
	}
	return f
}

// repeat notes a time, which is never before the last.
func (f *cachedField) repeat(repeats ledger.Repeats, t stream.Time) {
	if !f.isRepeated {
		repeats.Add(f.hash, t)
	}
	f.last, f.isRepeated = t, true
}

func (f *cachedField) flush(repeats ledger.Repeats) {
	if f.isRepeated {
		repeats.Add(f.hash, f.last)
	}
}

func (c *class) allRepeats() ledger.Repeats {
	for i := range c.cache.fields {
		c.cache.fields[i].flush(c.repeats)
	}
	return c.repeats
}
