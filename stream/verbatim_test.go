package stream

import (
	"slices"
	"strings"
	"testing"
)

// The time is spelled as no Writer would, which shows whether a line was copied.
var copyable = []string{
	`{"t":2.50,"op":"update","key":"P:m","set":{"a":1,"load1":22,"a_much_longer_name":[3]}}`,
	`{"t":2.50,"op":"create","key":"P:m","set":{"load1":"x"}}`,
	`{"t":2.50,"op":"update","key":"P:m","set":{}}`,
	`{"t":2.50,"op":"delete","key":"P:m"}`,
	`{"t":2.50,"op":"tick"}`,
}

func mustDecode(t *testing.T, line string) *Event {
	t.Helper()
	e, err := new(Decoder).Decode([]byte(line))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func lineOf(e *Event) string {
	line, _ := AppendLine(nil, e)
	return strings.TrimSuffix(string(line), "\n")
}

func TestAnUnchangedEventIsCopied(t *testing.T) {
	for _, line := range copyable {
		if got := lineOf(mustDecode(t, line).Verbatim()); got != line {
			t.Errorf("%s came out as %s", line, got)
		}
	}
}

// changesTo returns ways to change e: each field, and each part of each attribute.
func changesTo(e *Event) []func(*Event) {
	changes := []func(*Event){
		func(e *Event) { e.Time++ },
		func(e *Event) { e.Op = Span },
		func(e *Event) { e.Key = "P:n" },
		func(e *Event) { e.Set = append(e.Set, Attr{"z", []byte("0")}) },
		func(e *Event) { e.Unset = []string{"z"} },
		func(e *Event) { e.Extra = []Attr{{"z", []byte("0")}} },
	}
	for i, attr := range e.Set {
		changes = append(changes,
			func(e *Event) { e.Set = e.Set[:i] },
			func(e *Event) { e.Set = slices.Delete(e.Set, i, i+1) },
			func(e *Event) { e.Set[i].Name += "z" },
			func(e *Event) { e.Set[i].Value = []byte(strings.Repeat("7", len(attr.Value))) },
			func(e *Event) { e.Set[i].Value = e.Set[i].Value[:len(attr.Value)-1] },
		)
		for n := range attr.Name {
			changes = append(changes, func(e *Event) { e.Set[i].Name = attr.Name[:n] + "Z" + attr.Name[n+1:] })
		}
	}
	return changes
}

func TestAChangedEventIsNeverCopied(t *testing.T) {
	for _, line := range append(copyable, `{"t":2.50,"op":"state","key":"P:m","set":{"[\"a b\"]":1},"version":3}`) {
		for i, change := range changesTo(mustDecode(t, line)) {
			before, after, shallow := mustDecode(t, line), mustDecode(t, line).Verbatim(), *mustDecode(t, line).Verbatim()
			for _, e := range []*Event{before, after, &shallow} {
				change(e)
				if got, want := lineOf(e.Verbatim()), lineOf(e.Clone()); got != want {
					t.Errorf("change %d to %s:\ngot  %s\nwant %s", i, line, got, want)
				}
			}
		}
	}
}

func TestADroppedFieldIsNotCopied(t *testing.T) {
	e := mustDecode(t, `{"t":2,"op":"state","key":"P:m","set":{"a":1},"version":3}`).Verbatim()
	e.Extra = nil
	if got, want := lineOf(e), `{"t":2,"op":"state","key":"P:m","set":{"a":1}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
