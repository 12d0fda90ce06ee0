package mongo

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
)

const maxDepth = 100 // the document itself is the first level

var errTooDeep = errors.New("it is nested deeper than MongoDB's limit of 100 levels; split it with noam-partition EAV and --layout flat")

// toBSON returns what the driver writes as v's native type. depth counts the
// documents and arrays around v.
func toBSON(v value.Tree, natives *store.Natives, depth int) (any, error) {
	if natives != nil {
		if native := natives.For(v.JSON()); native != nil {
			return native, nil
		}
	}
	switch v.Kind() {
	case value.Null:
		return nil, nil
	case value.Bool:
		return v.JSON()[0] == 't', nil
	case value.Number:
		return toNumber(v.JSON())
	case value.String:
		return string(jsontext.Unquote(v.JSON())), nil
	}
	array, document, marked := bson.A{}, bson.D{}, false
	for step, member := range v.Members() {
		if !marked && strings.HasPrefix(step.Field, "$") {
			if native, ok := fromWrapper(v.JSON()); ok {
				return native, nil
			}
			marked = true
		}
		if depth >= maxDepth {
			break
		}
		child, err := toBSON(member, natives.At(step), depth+1)
		if err != nil {
			return nil, err
		}
		if step.Position > 0 {
			array = append(array, child)
		} else {
			document = append(document, bson.E{Key: escape(step.Field), Value: child})
		}
	}
	switch {
	case depth >= maxDepth:
		return nil, errTooDeep
	case v.Kind() == value.Array:
		return array, nil
	case marked && isReference(v.JSON()):
		return asReference(document), nil
	}
	return document, nil
}

// toRaw is toBSON as bytes, if v fits.
func toRaw(v []byte) (raw bson.RawValue, ok bool) {
	native, err := toBSON(value.TreeOf(v), nil, 0)
	if native == nil {
		return bson.RawValue{Type: bson.TypeNull}, err == nil
	}
	raw.Type, raw.Value, err = bson.MarshalValue(native)
	return raw, err == nil
}

// toNumber picks the first of int, long, double and decimal that keeps v's digits.
func toNumber(v []byte) (any, error) {
	text := string(v)
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && text != "-0" {
		if whole == int64(int32(whole)) {
			return int32(whole), nil
		}
		return whole, nil
	}
	if double, err := strconv.ParseFloat(text, 64); err == nil && keepsDigits(double, v) {
		return double, nil
	}
	if decimal, err := bson.ParseDecimal128(text); err == nil && sameNumber([]byte(decimal.String()), v) {
		return decimal, nil
	}
	return nil, fmt.Errorf("the number %s is beyond MongoDB's 34 digits or their range; round it, or make it a string", value.Preview(v))
}

// keepsDigits lets the spelling of an exponent change.
func keepsDigits(double float64, v []byte) bool {
	spelled := appendDouble(nil, double)
	return bytes.Equal(spelled, v) || bytes.ContainsAny(v, "eE") && sameNumber(spelled, v)
}

func sameNumber(a, b []byte) bool {
	x, xFits := number.Parse(a)
	y, yFits := number.Parse(b)
	return xFits && yFits && x.Cmp(y) == 0
}

// appendDouble keeps a fraction on a whole double, so that 1.0 comes back as 1.0.
func appendDouble(dst []byte, double float64) []byte {
	if size := math.Abs(double); size != 0 && (size < 1e-6 || size >= 1e21) {
		return append(dst, bytes.Replace(strconv.AppendFloat(nil, double, 'e', -1, 64), []byte("e-0"), []byte("e-"), 1)...)
	}
	if dst = strconv.AppendFloat(dst, double, 'f', -1, 64); double == math.Trunc(double) {
		dst = append(dst, ".0"...)
	}
	return dst
}

// toJSON undoes toBSON. A type that JSON lacks is spelled as mongoexport would.
func (r *reader) toJSON(v bson.RawValue) ([]byte, error) {
	switch v.Type {
	case bson.TypeString:
		return jsontext.Quote(v.StringValue()), nil
	case bson.TypeInt32:
		return strconv.AppendInt(nil, v.AsInt64(), 10), nil
	case bson.TypeInt64:
		return r.number(v, strconv.AppendInt(nil, v.Int64(), 10))
	case bson.TypeDouble:
		if text := appendDouble(nil, v.Double()); jsontext.IsNumber(text) {
			return text, nil
		}
	case bson.TypeDecimal128:
		if text := []byte(v.Decimal128().String()); jsontext.IsNumber(text) {
			return r.number(v, text)
		}
	case bson.TypeArray:
		return r.container(value.Array, v.Value)
	case bson.TypeEmbeddedDocument:
		return r.container(value.Object, v.Value)
	}
	return spellExtended(v, r.typed && v.Type == bson.TypeCodeWithScope)
}

// number spells a long or a decimal, whose digits may read as a smaller type.
func (r *reader) number(v bson.RawValue, digits []byte) ([]byte, error) {
	if r.typed {
		if back, _ := toRaw(digits); back.Type != v.Type {
			return spellExtended(v, true)
		}
	}
	return digits, nil
}

func (r *reader) container(kind value.Kind, raw bson.Raw) ([]byte, error) {
	elements, err := raw.Elements()
	if err != nil {
		return nil, err
	}
	members := make([]value.Member, len(elements))
	for i, element := range elements {
		name := element.Key()
		if members[i].Step.Field = unescape(name); escape(members[i].Step.Field) != name && !slices.Contains(referenceNames, name) {
			r.renames = true
		}
		if members[i].Value, err = r.toJSON(element.Value()); err != nil {
			return nil, err
		}
	}
	return value.Join(kind, members), nil
}
