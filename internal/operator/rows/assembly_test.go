package rows

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

func TestTemplatesGiveWhatAssemblingDoes(t *testing.T) {
	names := []string{"", "a", "a.b", "a.c", "a.b.d", "l[1]", "l[3].x", `n["7 up"]`, "n.z", "z"}
	values := []string{"1", "2.50", "null", `"\u00e9"`, "{}", `{"y":1,"b":[2]}`, "[]", "[0,null]"}
	random := rand.New(rand.NewPCG(1, 2))
	var quick, plain assembler
	var builder flow.Builder
	made := 0
	for range 20_000 {
		e := builder.Start(0, stream.Create, 0, "c:1")
		for _, i := range random.Perm(len(names))[:1+random.IntN(3)] {
			builder.Add(names[i], value.Of([]byte(values[random.IntN(len(values))])))
		}
		var r flow.Record
		r.Apply(e)
		got, err := quick.appendFields(nil, &r)
		want, wantErr := plain.assemble(nil, r.Key, r.Attrs())
		if (err == nil) != (wantErr == nil) || err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%v gives %v, %v; want %v, %v", r.Attrs(), got, err, want, wantErr)
		}
	}
	for _, template := range quick.templates {
		made += min(len(template.fields), 1)
	}
	if made < 100 {
		t.Errorf("only %d templates were made", made)
	}
}
