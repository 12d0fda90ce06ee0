// Package valuehash hashes JSON values so that a store's respelling does not count:
// the order of fields, the escapes in text, and 1.10 coming back as 1.1.
//
// State directories hold these hashes, so they must never change.
package valuehash

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Of returns the hash of a value.
func Of(v []byte) uint64 {
	kind := value.KindOf(v)
	switch {
	case kind == value.Number:
		return ofNumber(v)
	case kind == value.String:
		return ^xxhash.Sum64(jsontext.Unquote(v))
	case kind != value.Array && kind != value.Object:
		return xxhash.Sum64(v)
	}
	sum := uint64(v[0])
	for step, member := range value.Distinct(v) {
		sum += ofMember(step, member)
	}
	return sum
}

// OfRecord is Of a record's value, which it need not put together.
func OfRecord(r *record.Record) (uint64, error) {
	fields, err := r.Fields()
	sum := uint64('{')
	for _, field := range fields {
		if field.Name == "" { // the value is no object
			return Of(field.Value), err
		}
		step, _, _ := stream.ScanStep(field.Name, 0, true) // Fields has spelled it
		sum += ofMember(step, field.Value)
	}
	return sum, err
}

func ofMember(step stream.Step, v []byte) uint64 {
	return mix(xxhash.Sum64String(step.Field)+uint64(step.Position), Of(v))
}

// ofNumber hashes the sign, the significant digits and the place of the first.
func ofNumber(v []byte) uint64 {
	mantissa, exponentText := v, []byte(nil)
	if i := bytes.IndexAny(v, "eE"); i >= 0 {
		mantissa, exponentText = v[:i], v[i+1:]
	}
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(mantissa, []byte("-")), []byte("."))
	digits := bytes.TrimLeft(append(append(make([]byte, 0, 64), whole...), fraction...), "0")
	if len(digits) == 0 {
		return 0
	}
	place := int64(len(digits) - len(fraction))
	if exponentText != nil {
		exponent, _ := strconv.ParseInt(string(exponentText), 10, 64) // the nearest, if it is out of range
		place += exponent
	}
	hash := mix(xxhash.Sum64(bytes.TrimRight(digits, "0")), uint64(place))
	if v[0] == '-' {
		return -hash
	}
	return hash
}

func mix(a, b uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:], a)
	binary.LittleEndian.PutUint64(both[8:], b)
	return xxhash.Sum64(both[:])
}
