package mongo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
)

// An update collects the $set and $unset that take one document to another,
// and the conditions that what they replace is still as it was read.
type update struct {
	stored             bson.Raw
	descend            bool // into values, rather than set each entry whole
	set, unset, filter bson.D
	err                error
}

// difference returns the update for a change. The attributes of a block that was read are its document's own fields.
func difference(change store.Change, to Layout) (*update, error) {
	u := &update{stored: change.Before.Stored.(bson.Raw), descend: to != Flat}
	id := u.stored.Lookup(idField)
	before, err := Flat.entries(change.Before, id)
	if err != nil {
		return nil, err
	}
	after, err := to.entries(change.After, id)
	if err != nil {
		return nil, err
	}
	// A string _id was once stored a second time, under an encoded name.
	twice := topName(idPath)
	if !u.stored.Lookup(twice).IsZero() && !slices.ContainsFunc(before, func(p part) bool { return p.name == twice }) {
		before = append(before, part{name: twice, value: change.Before.Attr(idField)})
	}
	u.set = bson.D{{Key: idField, Value: id}} // which changes nothing, but $set cannot be empty
	if change.After.Version != store.Unversioned {
		u.set = bson.D{{Key: store.VersionField, Value: change.After.Version}}
	}
	u.require(store.VersionField, nil)
	u.fields("", before, after)
	if u.err != nil {
		return nil, fmt.Errorf("%.200s: %w", change.Key, u.err)
	}
	return u, nil
}

func (u *update) operators() bson.D {
	operators := bson.D{{Key: "$set", Value: u.set}}
	if len(u.unset) > 0 {
		operators = append(operators, bson.E{Key: "$unset", Value: u.unset})
	}
	return operators
}

// require adds the condition that a path holds what it did, which was read as the JSON known.
func (u *update) require(path string, known []byte) {
	test := bson.E{Key: "$exists", Value: false}
	if was, err := u.stored.LookupErr(strings.Split(path, ".")...); err == nil {
		test = bson.E{Key: "$eq", Value: was}
	} else if known != nil {
		u.err = fmt.Errorf("%.80s has a name that an update cannot address, such as one with a dot; change it with mongosh", unescape(path))
	}
	u.filter = append(u.filter, bson.E{Key: path, Value: bson.D{test}})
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
	for name, field := range left {
		u.require(prefix+name, field.value)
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
			test := bson.E{Key: "$type", Value: "object"}
			if kind == value.Array {
				test = bson.E{Key: "$size", Value: len(from)}
			}
			u.filter = append(u.filter, bson.E{Key: path, Value: bson.D{test}})
			u.fields(path+".", from, to)
			return
		}
	}
	u.require(path, before.value)
	v, err := toBSON(after.value, after.natives, 1)
	u.set, u.err = append(u.set, bson.E{Key: path, Value: v}), cmp.Or(u.err, err)
}

// children returns the members of p, named as in a dotted path.
func (p part) children() []part {
	members := value.Members(p.value)
	named := make([]part, len(members))
	for i, member := range members {
		named[i] = part{nameOf(member.Step), member.Value, p.natives.At(member.Step)}
	}
	return named
}
