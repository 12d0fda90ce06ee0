package overview

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

func TestTheShelfKeepsTheLatestOfEverySeries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		room := rapid.IntRange(0, 600).Draw(t, "room")
		s, subjects := shelf{room: room}, []*subject{{key: "r:a"}, {key: "r:b"}, {key: "r:c"}}
		all := map[*subject][]change{}
		for now := range stream.Time(rapid.IntRange(0, 200).Draw(t, "changes")) {
			to, c := rapid.SampledFrom(subjects).Draw(t, "record"), change{now, rapid.StringMatching("x{0,40}").Draw(t, "text")}
			all[to] = append(all[to], c)
			s.add(to, nil, c)
		}
		s.trim(room)
		size := 0
		for to, changes := range all {
			kept := to.seriesOf(nil).latest
			if !slices.Equal(kept, changes[len(changes)-len(kept):]) || len(kept) < len(changes) && (!s.hasDropped || len(kept) < s.depth) {
				t.Fatalf("%s has %v of %v, at a depth of %d", to.key, kept, changes, s.depth)
			}
			for _, c := range kept {
				size += c.size()
			}
		}
		if size > room {
			t.Fatalf("it holds %d bytes", size)
		}
	})
}

func TestValuesKeepTheirDigitsAndTheirKind(t *testing.T) {
	got := string(appendRecord(nil, []byte(`{"a":7,"b":9007199254740993,"c":1.10,"d":"7","e":null,"f":[],"</script>":{"g":"<"}}`), 1000))
	if want := `{"a":7,"b":["9007199254740993"],"c":["1.10"],"d":"7","e":null,"f":["[]"],"\u003c/script\u003e":["{\"g\":\"\u003c\"}"]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALongChangeShowsItsDifference(t *testing.T) {
	long := strings.Repeat("é", 5000)
	got := string(appendPair(nil, value.FromText(long+"old"+long), value.FromText(long+"new"+long)))
	if !strings.HasPrefix(got, `"…é`) || !strings.Contains(got, "éoldé") || !strings.Contains(got, "énewé") || len(got) > 3*longestValue || strings.Contains(got, `\ufffd`) {
		t.Errorf("got %s", got)
	}
}

func TestALargeRecordIsCut(t *testing.T) {
	record := `{"text":` + string(jsontext.Quote(strings.Repeat("<", 9000)))
	for i := range 300 {
		record += fmt.Sprintf(`,"f%d":%d`, i, i)
	}
	for room, last := range map[int]string{5000: `"f299":299}`, 600: ` more fields"]}`} {
		if got := appendRecord(nil, []byte(record+"}"), room); len(got) > room+50 || !json.Valid(got) || !strings.HasSuffix(string(got), last) {
			t.Errorf("in %d bytes: %s", room, got)
		}
	}
}

func TestLongIDsStayApart(t *testing.T) {
	long := "page:" + strings.Repeat("x", 1000)
	if a, b := shortID(long+"a"), shortID(long+"b"); a == b || len(a) > 2*longestName {
		t.Errorf("got %s and %s", a, b)
	}
}
