package overview

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// The most bytes of a name or key, of a changed value, and of a record that was added or removed.
const longestName, longestValue, wholeChangeBytes = 200, 1000, 4000

// An instant is a time or a duration, which the page has in seconds.
type instant stream.Time

// MarshalJSON implements json.Marshaler.
func (t instant) MarshalJSON() ([]byte, error) { return stream.Time(t).AppendSeconds(nil), nil }

// clipped ends text that is too long with an ellipsis.
func clipped(text []byte, most int) []byte {
	if len(text) <= most {
		return text
	}
	end := runeStart(text, most)
	return append(text[:end:end], "…"...)
}

// shortID ends a long id with its checksum, since the page finds a record by it, and URLs can start alike.
func shortID(key string) string {
	_, id := stream.SplitKey(key)
	if len(id) <= longestName {
		return id
	}
	return fmt.Sprintf("%s%08x", clipped([]byte(id), longestName), crc32.ChecksumIEEE([]byte(id)))
}

func runeStart(text []byte, at int) int {
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// appendText appends a JSON string in which no < can end the page's script element.
func appendText(dst, text []byte, most int) []byte {
	quoted, _ := json.Marshal(string(clipped(text, most))) // strings always encode
	return append(dst, quoted...)
}

// appendValue appends what the page shows of a value, from a place in its text on. Text, null, booleans and
// short integers stand for themselves. Any other value is a list of its JSON, so that no digit is lost, and none is [].
func appendValue(dst []byte, v value.Value, from, most int) []byte {
	digits, scale, isDecimal := v.Decimal()
	switch kind := v.Kind(); {
	case kind == value.Absent:
		return append(dst, "[]"...)
	case kind == value.Null || kind == value.Bool || isDecimal && scale == 0 && max(digits, -digits) < 1e15:
		return v.AppendJSON(dst)
	}
	text := value.Text(v.JSON())
	if from > 0 {
		text = append([]byte("…"), text[from:]...)
	}
	if v.Kind() == value.String {
		return appendText(dst, text, most)
	}
	return append(appendText(append(dst, '['), text, most), ']')
}

// appendPair appends an old and a new value. Long ones start near their first difference.
func appendPair(dst []byte, old, current value.Value) []byte {
	from := 0
	if old.Size() > longestValue/2 && current.Size() > longestValue/2 {
		a, b := value.Text(old.JSON()), value.Text(current.JSON())
		same := 0
		for same < min(len(a), len(b)) && a[same] == b[same] {
			same++
		}
		if same > longestValue/2 && max(len(a), len(b)) > longestValue {
			from = runeStart(a, same-longestValue/10)
		}
	}
	return appendValue(append(appendValue(dst, old, from, longestValue), ','), current, from, longestValue)
}

// appendRecord appends an object of a record's fields, in about the given bytes. It cuts the longest values, and then the last fields.
func appendRecord(dst, record []byte, room int) []byte {
	const shortestValue = 24
	start := len(dst)
	for most := room; ; most = most * 2 / 3 {
		dst = append(dst[:start], '{')
		left := 0
		for step, v := range value.Distinct(record) {
			if len(dst)-start > room {
				left++
				continue
			}
			dst = appendText(dst, []byte(step.Field), longestName)
			dst = append(appendValue(append(dst, ':'), value.Of(v), 0, most), ',')
		}
		if len(dst)-start > room && most > shortestValue {
			continue
		}
		if left > 0 {
			dst = append(dst, `"…":["`+fault.Count(left, "more field")+`"]`...)
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), '}')
	}
}
