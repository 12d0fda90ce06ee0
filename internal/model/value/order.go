package value

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
)

// This file is what a query means by "equal" and "less": in conditions, groups, joins and sorting.

// Equals is the equality of conditions. Numbers are equal by value, and text that
// spells a number is that number where it meets one. Two texts are equal only as
// text, so "1.1" is not "1.10". Absent is null, and a wrapper is what it wraps.
func (v Value) Equals(w Value) bool {
	if v.isDecimal() && w.isDecimal() && v.scale == w.scale {
		return v.n == w.n
	}
	v, w = v.Unwrapped(), w.Unwrapped()
	if v.kind == Number || w.kind == Number {
		m, vFits := v.Number()
		n, wFits := w.Number()
		if vFits && wFits {
			return m.Cmp(n) == 0
		}
	}
	switch {
	case v.IsMissing() || v.kind != w.kind:
		return v.IsMissing() && w.IsMissing()
	case v.kind >= Array:
		return bytes.Equal(v.AppendKey(nil), w.AppendKey(nil))
	}
	return v.Same(w)
}

// AppendKey appends the text that names v's group, and its partner in a join: a
// number in its shortest spelling, text without its quotes, and null for absent.
// So 25, 25.0 and "25" go together, and "25.0" stays apart.
func (v Value) AppendKey(dst []byte) []byte {
	if v.isDecimal() && (v.scale == 0 || v.n%10 != 0 && v.scale <= 7) {
		return v.AppendJSON(dst)
	}
	switch v = v.Unwrapped(); v.kind {
	case Absent:
		return append(dst, "null"...)
	case String:
		return append(dst, jsontext.Unquote(v.raw())...)
	case Array, Object:
		return appendShortest(dst, Canonical(v.raw()))
	}
	if n, ok := v.Number(); ok {
		return n.Append(dst)
	}
	return v.AppendJSON(dst)
}

// appendShortest appends JSON with each number in its shortest spelling.
func appendShortest(dst, json []byte) []byte {
	for len(json) > 0 {
		end := 1
		if strings.IndexByte("[]{},:", json[0]) < 0 {
			end = jsontext.Skip(json, 0)
		}
		if n, ok := number.Parse(json[:end]); ok {
			dst = n.Append(dst)
		} else {
			dst = append(dst, json[:end]...)
		}
		json = json[end:]
	}
	return dst
}

// A Rank is a kind of value in the order of Compare.
type Rank uint8

// The ranks, in their order. Text that spells a number or an ISO date has that rank.
const (
	RankMissing Rank = iota
	RankBool
	RankNumber
	RankDate
	RankText
	RankArray
	RankObject
)

// A Ranked is a value that has been read for ordering. Keep one where a value is compared many times.
type Ranked struct {
	Rank   Rank
	value  Value         // unwrapped
	number number.Number // of a number, or a date's Unix microseconds
}

// Ranked reads v for ordering.
func (v Value) Ranked() Ranked {
	v = v.Unwrapped()
	if n, ok := v.Number(); ok {
		return Ranked{RankNumber, v, n}
	}
	if t, ok := v.Date(time.UTC); ok {
		return Ranked{RankDate, v, number.Int(t.UnixMicro())}
	}
	// A number that is too long for arithmetic has only its text.
	ranks := [...]Rank{Bool: RankBool, Number: RankText, String: RankText, Array: RankArray, Object: RankObject}
	return Ranked{Rank: ranks[v.kind], value: v}
}

// Compare is the order of sorting, of groups, and of MIN and MAX: by Rank, and then
// false before true, numbers by size, dates by their instant, text by code point, and
// containers member by member. Values that tie, but are in different groups, go by their keys.
func (v Value) Compare(w Value) int {
	if v.isDecimal() && w.isDecimal() && v.scale == w.scale {
		return cmp.Compare(v.n, w.n)
	}
	return v.Ranked().Compare(w.Ranked())
}

// Compare is Value.Compare.
func (r Ranked) Compare(s Ranked) int {
	order := r.Order(s)
	if order != 0 || r.value.kind != String && s.value.kind != String {
		return order
	}
	var a, b [40]byte
	return bytes.Compare(r.value.AppendKey(a[:0]), s.value.AppendKey(b[:0]))
}

// Order is Compare for < and >, where "1.1" and "1.10" tie.
func (r Ranked) Order(s Ranked) int {
	switch {
	case r.Rank != s.Rank || r.Rank == RankMissing:
		return cmp.Compare(r.Rank, s.Rank)
	case r.Rank == RankNumber || r.Rank == RankDate:
		return r.number.Cmp(s.number)
	case r.Rank >= RankArray:
		return Compare(r.value.AppendKey(nil), s.value.AppendKey(nil))
	}
	return bytes.Compare(Text(r.value.raw()), Text(s.value.raw()))
}

// dateLayouts are the ISO spellings of a date. Go also takes a fraction after any seconds.
var dateLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", time.DateOnly, "2006-01-02T15:04",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
}

// Date reads text that is an ISO date, with or without a time. Without an offset it is in the given zone.
func (v Value) Date(zone *time.Location) (t time.Time, ok bool) {
	if v.kind != String {
		return t, false
	}
	text := jsontext.Unquote(v.raw())
	if len(text) < len(time.DateOnly) || len(text) > 40 || text[4] != '-' || text[7] != '-' {
		return t, false
	}
	spelled := strings.Replace(string(text), " ", "T", 1)
	for _, layout := range dateLayouts {
		if (layout == time.DateOnly) != (len(text) == len(time.DateOnly)) {
			continue
		}
		if t, err := time.ParseInLocation(layout, spelled, zone); err == nil {
			return t, true
		}
	}
	return t, false
}
