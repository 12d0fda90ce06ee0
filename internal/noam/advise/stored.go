package advise

import (
	"bytes"

	"github.com/deltapipe/deltapipe/stream"
)

// A storedRecord is split one top-level field at a time. Only the attribute
// with the empty name, the rest, can hold parts of several fields.
type storedRecord struct {
	pieces    map[string]piece // by field
	restBytes int              // that the pieces add to the rest
	ownBytes  int              // of the other attributes
	size      int
}

// A piece is how one field is stored.
type piece struct {
	rest []byte // as if no other field had a part in it
	own  []stream.Attr
}

func (r *storedRecord) count(p piece, sign int) {
	r.restBytes += sign * max(0, len(p.rest)-1)
	for _, attr := range p.own {
		r.ownBytes += sign * (len(attr.Name) + len(attr.Value))
	}
}

// restLen is 0 if there is no rest.
func (r *storedRecord) restLen() int {
	if whole, ok := r.pieces[""]; ok {
		return len(whole.rest)
	}
	return r.restBytes + min(r.restBytes, 1)
}

// attrs returns the names and the lengths of the attributes, the rest first.
func (r *storedRecord) attrs() (all []sized) {
	if n := r.restLen(); n > 0 {
		all = append(all, sized{"", n})
	}
	for _, p := range r.pieces {
		for _, attr := range p.own {
			all = append(all, sized{attr.Name, len(attr.Value)})
		}
	}
	return all
}

// sized is an attribute with only the length of its value, which is 0 if it is unset.
type sized struct {
	name   string
	length int
}

// appendChanges appends the attributes that differ between two splits of
// canonical values.
func appendChanges(changes []sized, old, now []stream.Attr) []sized {
	for ; len(old) > 0 && len(now) > 0 && old[0].Name == now[0].Name; old, now = old[1:], now[1:] {
		if !bytes.Equal(old[0].Value, now[0].Value) {
			changes = append(changes, sized{now[0].Name, len(now[0].Value)})
		}
	}
	unmatched := make(map[string][]byte, len(old))
	for _, attr := range old {
		unmatched[attr.Name] = attr.Value
	}
	for _, attr := range now {
		if !bytes.Equal(unmatched[attr.Name], attr.Value) {
			changes = append(changes, sized{attr.Name, len(attr.Value)})
		}
		delete(unmatched, attr.Name)
	}
	for name := range unmatched {
		changes = append(changes, sized{name, 0})
	}
	return changes
}
