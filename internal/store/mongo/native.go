package mongo

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// nativesOf returns the values of a document that toBSON may not bring back.
func nativesOf(document bson.Raw) (natives *store.Natives, err error) {
	elements, err := document.Elements()
	if err != nil {
		return nil, err
	}
	for _, element := range elements {
		if name := element.Key(); name != idField && name != store.VersionField {
			if natives, err = addNatives(natives, store.PathOf(fieldOf(name)), element.Value()); err != nil {
				return nil, err
			}
		}
	}
	return natives, nil
}

func addNatives(natives *store.Natives, path stream.Path, v bson.RawValue) (*store.Natives, error) {
	switch v.Type {
	case bson.TypeNull, bson.TypeBoolean, bson.TypeString, bson.TypeInt32:
		return natives, nil
	case bson.TypeArray, bson.TypeEmbeddedDocument:
		return addMembers(natives, path, v)
	}
	text, err := new(reader).toJSON(v)
	native := store.Native{JSON: text, Value: v}
	if !jsontext.IsNumber(text) {
		native.Solid = v.Type.String()
	}
	return natives.With(path, native), err
}

// addMembers adds the container too if we might spell one of its names in another
// way, as with a.b, or with the %24date of a subdocument that would become a date.
func addMembers(natives *store.Natives, path stream.Path, v bson.RawValue) (*store.Natives, error) {
	elements, err := bson.Raw(v.Value).Elements()
	if err != nil {
		return nil, err
	}
	foreign := false
	for i, element := range elements {
		step := stream.Step{Position: i + 1}
		if v.Type != bson.TypeArray {
			step = stream.Step{Field: unescape(element.Key())}
			foreign = foreign || escape(step.Field) != element.Key() || strings.HasPrefix(step.Field, "$")
		}
		if natives, err = addNatives(natives, path.Child(step), element.Value()); err != nil {
			return nil, err
		}
	}
	if !foreign {
		return natives, nil
	}
	text, err := new(reader).toJSON(v)
	return natives.With(path, store.Native{JSON: text, Value: v}), err
}
