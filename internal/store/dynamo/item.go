package dynamo

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// The limits of DynamoDB's developer guide, under "Constraints".
const (
	maxItem       = 400 << 10
	maxID         = 2048
	maxName       = 64<<10 - 1
	maxDepth      = 32 // from an attribute's own value down to a plain one
	maxDigits     = 38
	minMagnitude  = -130
	maxMagnitude  = 125
	maxExpression = 4 << 10
)

type item = map[string]types.AttributeValue

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func integer(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

// encode returns a block's item, or the limit that it breaks.
func encode(b *store.Block) (item, error) {
	const versionSize = 11
	if err := b.CheckSplit(); err != nil {
		return nil, err
	}
	_, id := stream.SplitKey(b.Key)
	fields := item{store.IDField: text(id)}
	if b.Version != store.Unversioned {
		fields[store.VersionField] = integer(b.Version)
	}
	e := encoder{size: len(store.IDField) + len(id) + len(store.VersionField) + versionSize}
	for _, attr := range b.Attrs() {
		name := store.Field(attr.Name)
		v, err := e.member(name, value.TreeOf(attr.Value), 1)
		if err != nil {
			return nil, fmt.Errorf("%.200s does not fit, at %.80s: %w", b.Key, name, err)
		}
		if b.Natives != nil {
			v = withSets(v, attr.Value, b.Natives.At(store.PathOf(name)...))
		}
		fields[name] = v
	}
	if e.size > maxItem {
		return nil, fmt.Errorf("%.200s takes %d bytes, over DynamoDB's limit of 400 KB an item; "+store.ExtractHint,
			b.Key, e.size)
	}
	return fields, nil
}

// An encoder turns JSON into native types, and counts bytes as DynamoDB does.
type encoder struct{ size int }

func (e *encoder) member(name string, v value.Tree, depth int) (types.AttributeValue, error) {
	switch e.size += len(name); {
	case len(name) > maxName:
		return nil, errors.New("a name is longer than DynamoDB's limit of 64 KB; shorten it")
	case depth >= maxDepth && v.Kind() >= value.Array:
		return nil, errors.New("it is nested deeper than DynamoDB's limit of 32 levels; split it with noam-partition EAV")
	}
	switch v.Kind() {
	case value.Null:
		e.size++
		return &types.AttributeValueMemberNULL{Value: true}, nil
	case value.Bool:
		e.size++
		return &types.AttributeValueMemberBOOL{Value: v.JSON()[0] == 't'}, nil
	case value.Number:
		return e.number(v.JSON())
	case value.String:
		s := string(jsontext.Unquote(v.JSON()))
		e.size += len(s)
		return text(s), nil
	}
	return e.container(v, depth)
}

func (e *encoder) container(v value.Tree, depth int) (types.AttributeValue, error) {
	e.size += 3
	list, fields := []types.AttributeValue{}, item{}
	for step, member := range v.Members() {
		name := ""
		if step.Position == 0 {
			name = store.PadEmpty(step.Field)
		}
		encoded, err := e.member(name, member, depth+1)
		if err != nil {
			return nil, err
		}
		if e.size++; step.Position == 0 {
			fields[name] = encoded
		} else {
			list = append(list, encoded)
		}
	}
	if v.Kind() == value.Array {
		return &types.AttributeValueMemberL{Value: list}, nil
	}
	return &types.AttributeValueMemberM{Value: fields}, nil
}

func (e *encoder) number(v []byte) (types.AttributeValue, error) {
	mantissa, exponentText, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(string(v), "-")), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponent, _ := strconv.ParseInt(exponentText, 10, 32) // 0 if absent, and the nearest if out of range
	significant := strings.TrimLeft(whole+fraction, "0")
	magnitude := exponent + int64(len(significant)-len(fraction)-1)
	digits := len(strings.TrimRight(significant, "0"))
	switch {
	case digits > maxDigits:
		return nil, fmt.Errorf("the number %s has more than DynamoDB's 38 digits; round it, or make it a string", value.Preview(v))
	case digits > 0 && (magnitude < minMagnitude || magnitude > maxMagnitude):
		return nil, fmt.Errorf("the number %s is outside DynamoDB's range of 1e-130 to 1e126; make it a string", value.Preview(v))
	}
	e.size += digits/2 + 2 // digits pair off from the decimal point, so either end may be half full
	if v[0] == '-' {
		e.size++
	}
	return &types.AttributeValueMemberN{Value: string(v)}, nil
}

func decode(key string, fields item) *store.Block {
	attrs := make([]stream.Attr, 0, len(fields))
	for name, field := range fields {
		if name == store.IDField {
			continue
		}
		v, err := toJSON(field)
		if err != nil {
			return store.Unreadable(key, fmt.Errorf("the attribute %.80q of %.200s cannot be read: %w", name, key, err))
		}
		attrs = append(attrs, stream.Attr{Name: name, Value: v})
	}
	sets, err := setsOf(fields)
	if err != nil {
		return store.Unreadable(key, err)
	}
	block := store.NewBlock(key, attrs)
	block.Natives, block.Stored = sets, fields
	if sets != nil {
		block.Lacks = "its sets, which would become lists"
	}
	return block
}

// toJSON undoes an encoder. A set becomes an array.
func toJSON(v types.AttributeValue) ([]byte, error) {
	switch v := v.(type) {
	case *types.AttributeValueMemberNULL:
		return []byte("null"), nil
	case *types.AttributeValueMemberBOOL:
		return strconv.AppendBool(nil, v.Value), nil
	case *types.AttributeValueMemberN:
		return parseNumber(v.Value)
	case *types.AttributeValueMemberS:
		return jsontext.Quote(v.Value), nil
	case *types.AttributeValueMemberL:
		return listOf(v.Value, toJSON)
	case *types.AttributeValueMemberNS:
		return listOf(slices.Sorted(slices.Values(v.Value)), parseNumber)
	case *types.AttributeValueMemberSS:
		return listOf(slices.Sorted(slices.Values(v.Value)), func(s string) ([]byte, error) { return jsontext.Quote(s), nil })
	case *types.AttributeValueMemberM:
		var members []value.Member
		for _, name := range slices.Sorted(maps.Keys(v.Value)) {
			child, err := toJSON(v.Value[name])
			if err != nil {
				return nil, err
			}
			members = append(members, value.Member{Step: stream.Step{Field: store.UnpadEmpty(name)}, Value: child})
		}
		return value.Join(value.Object, members), nil
	}
	return nil, errors.New("it is binary, which JSON cannot hold; keep it as a base64 string")
}

func parseNumber(text string) ([]byte, error) { return jsontext.Parse([]byte(text)) }

func listOf[E any](elements []E, spell func(E) ([]byte, error)) (_ []byte, err error) {
	values := make([][]byte, len(elements))
	for i, element := range elements {
		if values[i], err = spell(element); err != nil {
			return nil, err
		}
	}
	return value.List(values), nil
}
