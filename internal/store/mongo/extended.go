package mongo

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// wrappers are the names with which Extended JSON opens a type that JSON lacks.
var wrappers = []string{
	"$binary", "$code", "$date", "$dbPointer", "$maxKey", "$minKey", "$numberDecimal", "$numberDouble", "$numberInt",
	"$numberLong", "$oid", "$regularExpression", "$symbol", "$timestamp", "$undefined", "$uuid",
}

// finerThanMillis matches a fraction of a second that a BSON date would cut off.
var finerThanMillis = regexp.MustCompile(`[.,]\d{3}0*[1-9]`)

// fromWrapper returns the value that v spells, if v is a valid wrapper such as
// {"$date":…}. Any other object is an ordinary one, so that none of it is lost.
func fromWrapper(v []byte) (native bson.RawValue, ok bool) {
	if !bytes.HasPrefix(v, []byte(`{"`)) {
		return native, false
	}
	var names []string
	for step := range value.Children(v) {
		if names = append(names, step.Field); len(names) > 2 || !slices.Contains(wrappers, names[0]) {
			return native, false
		}
	}
	if len(names) == 2 && !slices.Equal(names, []string{"$code", "$scope"}) && !slices.Equal(names, []string{"$binary", "$type"}) {
		return native, false
	}
	native, ok = parseExtended(v)
	return native, ok && (native.Type != bson.TypeDateTime || !finerThanMillis.Match(v))
}

// parseExtended and spellExtended put the value in a document, since the driver takes nothing else.
func parseExtended(v []byte) (bson.RawValue, bool) {
	var document bson.Raw
	if err := bson.UnmarshalExtJSON(slices.Concat([]byte(`{"v":`), v, []byte("}")), false, &document); err != nil {
		return bson.RawValue{}, false
	}
	return document.Lookup("v"), true
}

func spellExtended(v bson.RawValue, canonical bool) ([]byte, error) {
	document, err := bson.MarshalExtJSON(bson.D{{Key: "v", Value: v}}, canonical, false)
	if err != nil {
		return nil, err
	}
	document, err = jsontext.Parse(document)
	return value.Field(document, "v"), err
}

// referenceNames are those of a DBRef, which must come first and in this order.
var referenceNames = []string{"$ref", "$id", "$db"}

// isReference reports whether v is a DBRef: a document whose names MongoDB wants unencoded.
func isReference(v []byte) bool {
	return value.KindOf(value.Field(v, "$ref")) == value.String && value.Field(v, "$id") != nil &&
		(value.Field(v, "$db") == nil || value.KindOf(value.Field(v, "$db")) == value.String)
}

// asReference undoes the encoding of a DBRef's names, and puts them first.
func asReference(encoded bson.Raw) (bson.Raw, error) {
	elements, err := encoded.Elements()
	var reference, rest bson.D
	for _, name := range referenceNames {
		if v, err := encoded.LookupErr(escape(name)); err == nil {
			reference = append(reference, bson.E{Key: name, Value: v})
		}
	}
	for _, element := range elements {
		if !slices.Contains(referenceNames, unescape(element.Key())) {
			rest = append(rest, bson.E{Key: element.Key(), Value: element.Value()})
		}
	}
	raw, marshalErr := bson.Marshal(append(reference, rest...))
	return raw, cmp.Or(err, marshalErr)
}

// hasDollar is false of a value that surely holds no wrapper.
func hasDollar(v []byte) bool {
	return bytes.Contains(v, []byte(`"$`)) || bytes.Contains(v, []byte(`"\u0024`))
}

// isTyped reports whether v is stored as something else than a plain document
// of its fields, so that an update must set it whole.
func isTyped(v []byte) bool {
	if !hasDollar(v) {
		return false
	}
	_, wrapped := fromWrapper(v)
	return wrapped || isReference(v)
}
