package record

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/deltapipe/deltapipe/stream"
)

func TestALongRecordFindsNamesThatComeAndGo(t *testing.T) {
	const names = 300
	random, want := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	draw := func() string { return fmt.Sprint("k", random.IntN(names)) }
	var r Record
	for step := range 2000 {
		unset, set := []string{draw(), draw()}, stream.Attr{Name: draw(), Value: fmt.Append(nil, step)}
		r.Update([]stream.Attr{set}, unset)
		delete(want, unset[0])
		delete(want, unset[1])
		want[set.Name] = string(set.Value)
		for i := range names {
			if name := fmt.Sprint("k", i); string(r.Attr(name)) != want[name] || len(r.Attrs()) != len(want) {
				t.Fatalf("step %d: %s is %q of %d attributes, want %q of %d", step, name, r.Attr(name), len(r.Attrs()), want[name], len(want))
			}
		}
	}
	if r.index == nil {
		t.Error("the record never grew long")
	}
}
