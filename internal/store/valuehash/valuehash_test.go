package valuehash

import (
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func TestOnlyEqualValuesHashAlike(t *testing.T) {
	groups := [][]string{
		{`1.10`, `1.1`, `11e-1`, `0.011E+2`}, {`11`}, {`-1.1`}, {`"1.1"`}, {`100`, `1e2`, `100.0`}, {`0`, `-0`, `0.00`}, {`9007199254740993`}, {`9007199254740992`},
		{`"é"`, `"\u00e9"`}, {`null`}, {`"null"`}, {`[]`}, {`{}`}, {`[0]`}, {`[1,2]`}, {`[2,1]`}, {`{"a":1,"b":2}`, `{"b":2,"a":1.0}`}, {`{"a":2,"b":1}`},
	}
	seen := map[uint64]int{}
	for i, group := range groups {
		for _, v := range group {
			seen[Of([]byte(v))] = i
		}
	}
	for i, group := range groups {
		for _, v := range group {
			if hash := Of([]byte(v)); seen[hash] != i || hash != Of([]byte(group[0])) {
				t.Errorf("%s hashes as %s, or not as %s", v, groups[seen[hash]][0], group[0])
			}
		}
	}
}

func TestTheHashStaysWhatStatesHold(t *testing.T) {
	if got := Of([]byte(`{"a":[1.5,"x",null,{"b":-20}]}`)); got != 0x476061a7b7b09af3 {
		t.Errorf("got %#x", got)
	}
}

func TestARecordHashesAsItsValue(t *testing.T) {
	for _, names := range [][]string{
		{}, {"a", `["b c"]`}, {"l[2]", "a", "o.x", "l[1].y"}, {"a.b", "a"}, {`["b c"].d`, `["b c"]`}, {"", "a"}, {"[1]"}, {"a", "[1]"},
	} {
		var r record.Record
		for _, name := range names {
			r.Update([]stream.Attr{{Name: name, Value: []byte(`{"n":1}`)}}, nil)
		}
		whole, err := r.Value()
		streamtest.Must(t, err)
		if got, err := OfRecord(&r); err != nil || got != Of(whole) {
			t.Errorf("%q does not hash as %s: %v", names, whole, err)
		}
	}
}
