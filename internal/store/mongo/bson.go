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
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const maxDepth = 100 // the document itself is the first level

var errTooDeep = errors.New("it is nested deeper than MongoDB's limit of 100 levels; split it with noam-partition EAV and --layout flat")

// toBSON returns v in its native type. depth counts the documents and arrays around v.
func toBSON(v []byte, natives *store.Natives, depth int) (raw bson.RawValue, err error) {
	raw.Value, raw.Type, err = appendValue(nil, value.TreeOf(v), natives, depth)
	return raw, err
}

// toRaw is toBSON for a value by itself, if it fits.
func toRaw(v []byte) (raw bson.RawValue, ok bool) {
	raw, err := toBSON(v, nil, 0)
	return raw, err == nil
}

// appendElement appends a member of a document or an array.
func appendElement(dst []byte, name string, v value.Tree, natives *store.Natives, depth int) ([]byte, error) {
	start := len(dst)
	dst, kind, err := appendValue(bsoncore.AppendHeader(dst, 0, name), v, natives, depth)
	if err == nil {
		dst[start] = byte(kind)
	}
	return dst, err
}

func appendValue(dst []byte, v value.Tree, natives *store.Natives, depth int) ([]byte, bson.Type, error) {
	if natives != nil {
		if native, ok := natives.For(v.JSON()).(bson.RawValue); ok {
			return append(dst, native.Value...), native.Type, nil
		}
	}
	switch v.Kind() {
	case value.Null:
		return dst, bson.TypeNull, nil
	case value.Bool:
		return bsoncore.AppendBoolean(dst, v.JSON()[0] == 't'), bson.TypeBoolean, nil
	case value.Number:
		return appendNumber(dst, v.JSON())
	case value.String:
		text := jsontext.Unquote(v.JSON())
		return append(append(bsoncore.AppendInt32(dst, int32(len(text)+1)), text...), 0), bson.TypeString, nil
	}
	return appendContainer(dst, v, natives, depth)
}

func appendContainer(dst []byte, v value.Tree, natives *store.Natives, depth int) (_ []byte, _ bson.Type, err error) {
	start, dst := bsoncore.AppendDocumentStart(dst)
	marked := false
	for step, member := range v.Members() {
		if !marked && strings.HasPrefix(step.Field, "$") {
			if native, ok := fromWrapper(v.JSON()); ok {
				return append(dst[:start], native.Value...), native.Type, nil
			}
			marked = true
		}
		if depth >= maxDepth {
			break
		}
		if dst, err = appendElement(dst, nameOf(step), member, natives.At(step), depth+1); err != nil {
			return nil, 0, err
		}
	}
	if depth >= maxDepth {
		return nil, 0, errTooDeep
	}
	if dst, err = bsoncore.AppendDocumentEnd(dst, start); err != nil || v.Kind() == value.Array {
		return dst, bson.TypeArray, err
	}
	if marked && isReference(v.JSON()) {
		reference, err := asReference(dst[start:])
		return append(dst[:start], reference...), bson.TypeEmbeddedDocument, err
	}
	return dst, bson.TypeEmbeddedDocument, nil
}

// nameOf returns the name of a member below the top of a document.
func nameOf(step stream.Step) string {
	if step.Position > 0 {
		return strconv.Itoa(step.Position - 1)
	}
	return escape(step.Field)
}

// appendNumber picks the first of int, long, double and decimal that keeps v's digits.
func appendNumber(dst, v []byte) ([]byte, bson.Type, error) {
	text := string(v)
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && text != "-0" {
		if whole == int64(int32(whole)) {
			return bsoncore.AppendInt32(dst, int32(whole)), bson.TypeInt32, nil
		}
		return bsoncore.AppendInt64(dst, whole), bson.TypeInt64, nil
	}
	if double, err := strconv.ParseFloat(text, 64); err == nil && keepsDigits(double, v) {
		return bsoncore.AppendDouble(dst, double), bson.TypeDouble, nil
	}
	if decimal, err := bson.ParseDecimal128(text); err == nil && sameNumber([]byte(decimal.String()), v) {
		high, low := decimal.GetBytes()
		return bsoncore.AppendDecimal128(dst, high, low), bson.TypeDecimal128, nil
	}
	return nil, 0, fmt.Errorf("the number %s is beyond MongoDB's 34 digits or their range; round it, or make it a string", value.Preview(v))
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
