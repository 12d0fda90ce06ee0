package mongo

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const maxDocument = 16 << 20

// A Layout says what the top-level fields of a document are.
type Layout string

// The layouts. A reader need not be told which one a document has.
const (
	Nested Layout = "nested" // the fields of the record's value
	Flat   Layout = "flat"   // the record's attributes
)

// A part is a field of a document or an element of an array, under its name there.
type part struct {
	name    string
	value   []byte
	natives *store.Natives
}

// entries returns the top-level fields of b's document, which has the given _id.
func (l Layout) entries(b *store.Block, id bson.RawValue) (_ []part, err error) {
	attrs := b.Attrs()
	if l == Flat {
		err = b.CheckSplit()
	} else {
		attrs, err = b.Fields()
	}
	if err != nil {
		return nil, err
	}
	entries := make([]part, 0, len(attrs))
	for _, attr := range attrs {
		if attr.Name == idField && id.Type != bson.TypeString {
			if _, isTheID := idIn(b.Key, attr.Value); isTheID {
				continue
			}
		}
		path, err := stream.ParsePath(attr.Name)
		if err != nil {
			return nil, err
		}
		entries = append(entries, part{topName(path), attr.Value, b.Natives.At(path...)})
	}
	return entries, nil
}

// layoutOf returns the layout of a block that was read.
func layoutOf(b *store.Block) Layout {
	if b != nil && slices.ContainsFunc(b.Attrs(), func(attr stream.Attr) bool { return !record.IsField(attr.Name) }) {
		return Flat
	}
	return Nested
}

// document returns a block's whole document, or the limit that it breaks.
func (l Layout) document(b *store.Block, id bson.RawValue) (bson.Raw, error) {
	entries, err := l.entries(b, id)
	if err != nil {
		return nil, err
	}
	fields := append(make(bson.D, 0, len(entries)+2), bson.E{Key: idField, Value: id}, bson.E{Key: store.VersionField, Value: b.Version})
	for _, entry := range entries {
		v, err := toBSON(value.TreeOf(entry.value), entry.natives, 1)
		if err != nil {
			return nil, fmt.Errorf("%.200s does not fit, at %.80s: %w", b.Key, unescape(entry.name), err)
		}
		fields = append(fields, bson.E{Key: entry.name, Value: v})
	}
	raw, err := bson.Marshal(fields)
	if len(raw) > maxDocument {
		return nil, fmt.Errorf("%.200s takes %d bytes, over MongoDB's limit of 16 MiB a document; "+store.ExtractHint,
			b.Key, len(raw))
	}
	return raw, err
}

// An update collects the $set and $unset that take one document to another.
type update struct {
	descend    bool // into values, rather than set each entry whole
	set, unset bson.D
	err        error
}

// difference returns the update document for a change, or nil if it would be
// too long to send.
func difference(change target, from, to Layout) (bson.Raw, error) {
	before, err := from.entries(change.Before, change.id)
	if err != nil {
		return nil, err
	}
	after, err := to.entries(change.After, change.id)
	if err != nil {
		return nil, err
	}
	u := update{descend: to != Flat, set: bson.D{{Key: store.VersionField, Value: change.After.Version}}}
	u.fields("", before, after)
	operators := bson.D{{Key: "$set", Value: u.set}}
	if len(u.unset) > 0 {
		operators = append(operators, bson.E{Key: "$unset", Value: u.unset})
	}
	raw, err := bson.Marshal(operators)
	if len(raw) > maxDocument/2 {
		raw = nil
	}
	return raw, cmp.Or(u.err, err)
}

func (u *update) fields(prefix string, before, after []part) {
	left := make(map[string]part, len(before))
	for _, field := range before {
		left[field.name] = field
	}
	for _, field := range after {
		u.value(prefix+field.name, left[field.name], field)
		delete(left, field.name)
	}
	for name := range left {
		u.unset = append(u.unset, bson.E{Key: prefix + name, Value: ""})
	}
}

func (u *update) value(path string, before, after part) {
	if value.Equal(before.value, after.value) && before.natives.Equal(after.natives) {
		return
	}
	solid := before.natives.IsSolid() || after.natives.IsSolid() || isTyped(before.value) || isTyped(after.value)
	if kind := value.KindOf(after.value); u.descend && !solid && kind >= value.Array && kind == value.KindOf(before.value) {
		// $unset leaves a null in an array, so one that shrinks is set whole.
		if from, to := before.children(), after.children(); kind == value.Object || len(to) >= len(from) {
			u.fields(path+".", from, to)
			return
		}
	}
	v, err := toBSON(value.TreeOf(after.value), after.natives, 1)
	u.set, u.err = append(u.set, bson.E{Key: path, Value: v}), cmp.Or(u.err, err)
}

// children returns the members of p, named as in a dotted path.
func (p part) children() []part {
	members := value.Members(p.value)
	named := make([]part, len(members))
	for i, member := range members {
		named[i] = part{value: member.Value, natives: p.natives.At(member.Step)}
		if member.Step.Position > 0 {
			named[i].name = strconv.Itoa(i)
		} else {
			named[i].name = escape(member.Step.Field)
		}
	}
	return named
}
