package dynamo

import (
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// setsOf returns an item's sets, which its JSON does not tell from lists.
func setsOf(fields item) (sets *store.Natives, err error) {
	for name, field := range fields {
		if sets, err = addSets(sets, store.PathOf(name), field); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

func addSets(sets *store.Natives, path stream.Path, v types.AttributeValue) (_ *store.Natives, err error) {
	switch v := v.(type) {
	case *types.AttributeValueMemberSS, *types.AttributeValueMemberNS:
		text, err := toJSON(v)
		return sets.With(path, store.Native{JSON: text, Value: v, Solid: "set"}), err
	case *types.AttributeValueMemberL:
		for i, element := range v.Value {
			if sets, err = addSets(sets, path.Child(stream.Step{Position: i + 1}), element); err != nil {
				return nil, err
			}
		}
	case *types.AttributeValueMemberM:
		for name, field := range v.Value {
			if sets, err = addSets(sets, path.Child(stream.Step{Field: store.UnpadEmpty(name)}), field); err != nil {
				return nil, err
			}
		}
	}
	return sets, nil
}

// withSets puts the sets back into what an encoder made of v.
func withSets(encoded types.AttributeValue, v []byte, sets *store.Natives) types.AttributeValue {
	if sets == nil {
		return encoded
	}
	if set, ok := sets.For(v).(types.AttributeValue); ok {
		return set
	}
	for i, member := range value.Members(v) {
		switch container := encoded.(type) {
		case *types.AttributeValueMemberL:
			container.Value[i] = withSets(container.Value[i], member.Value, sets.At(member.Step))
		case *types.AttributeValueMemberM:
			name := store.PadEmpty(member.Step.Field)
			container.Value[name] = withSets(container.Value[name], member.Value, sets.At(member.Step))
		}
	}
	return encoded
}
