package mongo

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A key's id is text, and an _id may have any type. So Book:7 names the document
// whose _id spells 7, be that the number or the string, and a collection that
// has both is refused. An _id that is no string is called native here. It is
// also read as the record's field _id, from which a copy takes the type.

var (
	idPath       = stream.Path{{Field: idField}}
	objectIDText = regexp.MustCompile(`^[0-9a-f]{24}$`)
	uuidText     = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

// idText returns the id that an _id has in a key.
func idText(id bson.RawValue) string {
	if text, ok := id.StringValueOK(); ok {
		return text
	} else if object, ok := id.ObjectIDOK(); ok {
		return object.Hex()
	} else if subtype, b, ok := id.BinaryOK(); ok && subtype == bson.TypeBinaryUUID && len(b) == 16 {
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	}
	// A value that cannot be spelled gives the empty id, which NewBlock refuses.
	if id.Type == bson.TypeEmbeddedDocument {
		text, _ := spellExtended(id, false)
		return string(text)
	}
	text, _ := new(reader).toJSON(id)
	return string(text)
}

// nativeIDs returns the native _ids whose idText is id.
func nativeIDs(id string) (ids []bson.RawValue) {
	add := func(native bson.RawValue, ok bool) {
		if ok && mayBeNativeID(native) && idText(native) == id {
			ids = append(ids, native)
		}
	}
	switch text := []byte(id); {
	case jsontext.IsNumber(text), id == "true", id == "false", id == "null":
		add(toRaw(text))
		// A decimal may spell a number that would otherwise be a double, which 0.1 is not equal to.
		if strings.ContainsAny(id, ".E") {
			add(parseExtended([]byte(`{"$numberDecimal":"` + id + `"}`)))
		}
	case strings.HasPrefix(id, "{"):
		add(parseExtended(text))
	case uuidText.MatchString(id):
		add(parseExtended([]byte(`{"$uuid":"` + id + `"}`)))
	}
	if objectIDText.MatchString(id) {
		add(parseExtended([]byte(`{"$oid":"` + id + `"}`)))
	}
	return ids
}

// mayBeNativeID is false for what MongoDB allows in no _id, and would read as a pattern or an operator in a filter.
func mayBeNativeID(id bson.RawValue) bool {
	if id.Type == bson.TypeEmbeddedDocument {
		text, err := spellExtended(id, false)
		return err == nil && (isReference(text) && strings.HasPrefix(string(text), `{"$ref"`) ||
			!slices.ContainsFunc(value.Members(text), func(m value.Member) bool { return strings.HasPrefix(m.Step.Field, "$") }))
	}
	return !slices.Contains([]bson.Type{bson.TypeString, bson.TypeArray, bson.TypeRegex, bson.TypeUndefined}, id.Type)
}

// newID returns the _id for a new document: the record's field _id if that is also the id in its key, or else a string.
func newID(r *record.Record) bson.RawValue {
	field, _ := r.Get(idPath) // a record that cannot be put together is refused when it is written
	if id, own := idIn(r.Key, field); own {
		return id
	}
	return stringID(r.Key)
}

// idIn returns the _id that a record's field _id holds, if that spells the id in its key.
func idIn(key string, field []byte) (native bson.RawValue, ok bool) {
	_, id := stream.SplitKey(key)
	if field == nil {
		return native, false
	} else if value.KindOf(field) == value.String {
		return stringID(key), string(value.Text(field)) == id
	}
	if native, ok = toRaw(field); ok && mayBeNativeID(native) && idText(native) == id {
		return native, true
	}
	// The order of a document's fields counts in an _id. The key keeps it, and a partition may not.
	if ids := nativeIDs(id); len(ids) > 0 && value.KindOf(field) == value.Object && value.Equal(field, []byte(id)) {
		return ids[0], true
	}
	return native, false
}

func stringID(key string) bson.RawValue {
	_, id := stream.SplitKey(key)
	return bson.RawValue{Type: bson.TypeString, Value: bsoncore.AppendString(nil, id)}
}

func byIDs(ids []bson.RawValue) bson.D {
	return bson.D{{Key: idField, Value: bson.D{{Key: "$in", Value: ids}}}}
}

func errTwins(key string, a, b bson.RawValue) error {
	return fmt.Errorf("%.200s names two documents, with the _ids %.80s and %.80s; delete one, or give it another _id, with mongosh", key, a, b)
}

// choose returns the document that a key names, among those that its _ids match, or nil.
func choose(key string, documents []bson.Raw) (chosen bson.Raw, _ error) {
	class, id := stream.SplitKey(key)
	for _, document := range documents {
		if found := document.Lookup(idField); idText(found) == id {
			if chosen != nil {
				return nil, errTwins(key, chosen.Lookup(idField), found)
			}
			chosen = document
		}
	}
	if chosen == nil && len(documents) > 0 { // to MongoDB, 1 and 1.0 are the same _id, and under a collation so may Ann and ANN be
		return nil, fmt.Errorf("%.200s is stored under the key %.200s; use that key", key, stream.JoinKey(class, idText(documents[0].Lookup(idField))))
	}
	return chosen, nil
}

// findKeys adds to found the documents that the _ids of each key match.
func findKeys(ctx context.Context, collection *driver.Collection, keys []string, found map[string][]bson.Raw) error {
	var ids []bson.RawValue
	asked := make(map[string]bool, len(keys))
	for _, key := range keys {
		_, id := stream.SplitKey(key)
		ids, asked[key] = append(append(ids, nativeIDs(id)...), stringID(key)), true
	}
	documents, err := findByIDs(ctx, collection, ids)
	if err != nil {
		return err
	}
	unclaimed := false
	for _, document := range documents {
		key := stream.JoinKey(collection.Name(), idText(document.Lookup(idField)))
		switch {
		case len(keys) == 1:
			found[keys[0]] = append(found[keys[0]], document)
		case !asked[key]:
			unclaimed = true
		// Two queries may find the same document, as the double and the decimal 1.5 do.
		case len(found[key]) == 0 || !found[key][0].Lookup(idField).Equal(document.Lookup(idField)):
			found[key] = append(found[key], document)
		}
	}
	for _, key := range keys {
		if unclaimed && found[key] == nil { // it may be the one that spells a stored _id in another way
			if err := findKeys(ctx, collection, []string{key}, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// idsInAQuery keeps a filter far below the limit of a document, unless the ids are thousands of bytes long.
const idsInAQuery = 4000

func findByIDs(ctx context.Context, collection *driver.Collection, ids []bson.RawValue) (all []bson.Raw, _ error) {
	for some := range slices.Chunk(ids, idsInAQuery) {
		cursor, err := collection.Find(ctx, byIDs(some))
		if err != nil {
			return nil, err
		}
		var documents []bson.Raw
		if err := cursor.All(ctx, &documents); err != nil {
			return nil, err
		}
		all = append(all, documents...)
	}
	return all, nil
}

func onlyIDs() *options.FindOptionsBuilder {
	return options.Find().SetProjection(bson.D{{Key: idField, Value: 1}})
}
