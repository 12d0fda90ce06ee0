package value

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/stream"
)

// slowCanonical is the model of Canonical. It lists the members at every level.
func slowCanonical(v []byte) []byte {
	if IsLeaf(v) {
		return Canonical(v)
	}
	members := Members(v)
	slices.SortStableFunc(members, func(a, b Member) int { return strings.Compare(a.Step.Field, b.Step.Field) })
	for i := range members {
		members[i].Value = slowCanonical(members[i].Value)
	}
	return Join(KindOf(v), members)
}

func TestLongValuesAreTreatedLikeShortOnes(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	for round := range 150 {
		length := []int{3000, MaxListed}[round%2]
		v := []byte(strings.Replace(g.value(4), `null`, `"`+strings.Repeat("x", length)+`"`, 3))
		if got, want := Canonical(v), slowCanonical(v); !bytes.Equal(got, want) || !Equal(v, want) || Compare(v, want) != 0 {
			t.Fatalf("round %d: the canonical form is %s, want %s", round, Preview(got), Preview(want))
		}
		var distinct []Member
		for step, child := range Distinct(v) {
			distinct = append(distinct, Member{step, child})
		}
		if !reflect.DeepEqual(distinct, Members(v)) {
			t.Fatalf("round %d: Distinct and Members disagree on %s", round, Preview(v))
		}
		path := g.path(v)
		set, err := Set(v, path, []byte("7"))
		if err != nil || !reflect.DeepEqual(decode(t, set), modelSet(decode(t, v), path, json.Number("7"))) {
			t.Fatalf("round %d: Set at %s gives %s, %v", round, path, Preview(set), err)
		}
	}
}

func TestALongValueCostsAFewTimesItsSize(t *testing.T) {
	var wide strings.Builder
	for i := 20_000; i > 0; i-- {
		fmt.Fprintf(&wide, `"%07d":0,`, i)
	}
	zeros := "[" + strings.Repeat("0,", 100_000) + "0]"
	for shape, text := range map[string]string{
		"zeros":         zeros,
		"wide object":   "{" + wide.String() + `"z":0}`,
		"small objects": "[" + strings.Repeat(`{"y":0,"x":0},`, 15_000) + "0]",
		"deep nesting":  strings.Repeat(`{"b":0,"a":`, 200) + zeros + strings.Repeat("}", 200),
	} {
		v, other := []byte(text), []byte(strings.Replace(text, "0", "1", 1))
		inside := stream.Path{{Field: "c"}}
		if KindOf(v) == Array {
			inside = stream.Path{{Position: 2}}
		}
		for name, c := range map[string]struct {
			values int
			run    func()
		}{
			"Canonical": {1, func() { Canonical(v) }},
			"Equal":     {2, func() { Equal(v, other) }},
			"Compare":   {2, func() { Compare(v, other) }},
			"Remove":    {1, func() { Remove(v, inside) }},
			"Merge":     {1, func() { Merge(v, []byte(`{"c":1}`)) }},
			"Set":       {1, func() { _, _ = Set(v, inside, []byte("1")) }},
			"Assemble":  {1, func() { _, _ = Assemble([]stream.Attr{{Value: v}, {Name: inside.String(), Value: []byte("1")}}) }},
		} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			c.run()
			runtime.ReadMemStats(&after)
			if times := int(after.TotalAlloc-before.TotalAlloc) / (c.values * len(v)); times >= 8 {
				t.Errorf("%s of %s allocates %d times its size", name, shape, times)
			}
		}
	}
}
