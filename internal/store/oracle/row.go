package oracle

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/oracle/nosql-go-sdk/nosqldb/types"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	// maxDocument leaves room for the id and the header in the proxy's 64 MiB a request.
	maxDocument = 64<<20 - 64<<10
	// overhead is the most that a value or a name takes in a request, apart from its text.
	overhead = 10
)

// document returns a record's value as the SDK takes it, or the limit that it breaks.
func document(r *record.Record) (types.FieldValue, error) {
	whole, err := r.Value()
	if err != nil {
		return nil, err
	}
	var e encoder
	doc, err := e.encode(value.TreeOf(whole))
	if err != nil {
		slices.Reverse(e.failedAt)
		return nil, fmt.Errorf("%.200s does not fit, at %.80s: %w", r.Key, store.Field(e.failedAt.String()), err)
	}
	if e.size > maxDocument {
		return nil, fmt.Errorf("%.200s takes %d bytes, too many for Oracle NoSQL's limit of 64 MiB a request; "+store.ExtractHint,
			r.Key, e.size)
	}
	return doc, nil
}

type encoder struct {
	size     int
	failedAt stream.Path // from the inside out
}

func (e *encoder) encode(v value.Tree) (types.FieldValue, error) {
	e.size += overhead
	kind := v.Kind()
	if kind != value.Array && kind != value.Object {
		return e.scalar(v.JSON())
	}
	fields, elements := map[string]any{}, []any{}
	for step, member := range v.Members() {
		encoded, err := e.encode(member)
		switch {
		case err != nil:
			e.failedAt = append(e.failedAt, step)
			return nil, err
		case kind == value.Array:
			elements = append(elements, encoded)
		default:
			fields[step.Field] = encoded
			e.size += overhead + len(step.Field)
		}
	}
	if kind == value.Array {
		return elements, nil
	}
	return fields, nil
}

func (e *encoder) scalar(text []byte) (types.FieldValue, error) {
	switch text[0] {
	case 'n':
		return nil, nil
	case 't', 'f':
		return text[0] == 't', nil
	case '"':
		unquoted := jsontext.Unquote(text)
		e.size += len(unquoted)
		return string(unquoted), nil
	}
	if small, err := strconv.ParseInt(string(text), 10, 32); err == nil {
		return int32(small), nil
	} else if long, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return long, nil
	}
	n, ok := number.Parse(text)
	if !ok {
		return nil, errors.New("the number has over 1000 digits; make it text")
	}
	if bytes.ContainsAny(text, ".eE") && n.FitsFloat() {
		return n.Float64(), nil
	}
	// The store has exact decimals, but the SDK sends any fraction through a float64.
	if exact, ok := new(big.Rat).SetString(string(text)); ok && exact.IsInt() {
		e.size += len(exact.RatString())
		return exact, nil
	}
	return nil, fmt.Errorf("%.50s has more digits than a double keeps, and Oracle's Go SDK would round it; round it or make it text", text)
}

// decode returns a row as a block with an attribute per top-level field.
func decode(class string, row *types.MapValue) *store.Block {
	id, _ := row.GetString(idColumn)
	key := stream.JoinKey(class, id)
	whole := []byte("{}")
	if doc, _ := row.Get(docColumn); doc != types.NullValueInstance { // SQL's NULL, and not JSON's
		var err error
		if whole, err = appendJSON(nil, doc); err == nil {
			whole, err = jsontext.Parse(whole) // it may be nested too deeply
		}
		if err != nil {
			return store.Unreadable(key, fmt.Errorf("%.200s: %w", key, err))
		}
	}
	fields := record.Fields(whole)
	for i := range fields {
		fields[i].Name = store.Field(fields[i].Name)
	}
	block := store.NewBlock(key, fields)
	version, _ := row.GetInt64(versionColumn)
	block.Version = max(version, store.Unversioned)
	return block
}

func appendJSON(text []byte, v types.FieldValue) (_ []byte, err error) {
	switch v := v.(type) {
	case *types.JSONNullValue:
		return append(text, "null"...), nil
	case bool:
		return strconv.AppendBool(text, v), nil
	case string:
		return jsontext.AppendString(text, v), nil
	case int:
		return strconv.AppendInt(text, int64(v), 10), nil
	case int64:
		return strconv.AppendInt(text, v, 10), nil
	case *big.Rat:
		digits, _ := v.FloatPrec()
		return append(text, v.FloatString(digits)...), nil
	case float64:
		if n, finite := number.Float(v); finite {
			start := len(text)
			if text = n.Append(text); !bytes.ContainsAny(text[start:], ".eE") {
				text = append(text, ".0"...) // so that it is written back as a double
			}
			return text, nil
		}
	case []types.FieldValue:
		text = append(text, '[')
		for _, element := range v {
			if text, err = appendJSON(text, element); err != nil {
				return nil, err
			}
			text = append(text, ',')
		}
		return append(bytes.TrimSuffix(text, []byte(",")), ']'), nil
	case *types.MapValue:
		text = append(text, '{')
		for _, name := range slices.Sorted(maps.Keys(v.Map())) {
			if text, err = appendJSON(append(jsontext.AppendString(text, name), ':'), v.Map()[name]); err != nil {
				return nil, err
			}
			text = append(text, ',')
		}
		return append(bytes.TrimSuffix(text, []byte(",")), '}'), nil
	}
	return nil, fmt.Errorf("it holds a value that JSON cannot, %.40s; replace it with the store's own client", fmt.Sprint(v))
}
