package expression_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func host() *record.Record {
	r := &record.Record{Key: "host:a:1"}
	r.Replace(record.Fields([]byte(`{"count":3,"load":1.10,"port":"80","up":true,"none":null,"name":"Ann-1","big":9007199254740993,` +
		`"huge":18446744073709551615,"added":"2024-03-01","labels":{"k8s-app":"dns","a.b":1},"Max Temp":30,"temp.C":4,"5xx":2,` +
		`"tags":["x","y"],"games":[{"won":true,"n":1,"my-k":[5]},{"n":2}],"type":"queue","😀":"smile","faces":{"\ud83d\ude00":1},` +
		`"twice":{"a":1,"\u0061":2},"digits":[9007199254740993,18446744073709551615,1.10,1e2],` +
		`"halves":["\ud83d","\ud83d\u0041","\ud83d\ude00","\\ud83d","\u0022\u000a"]}`)))
	return r
}

func evaluate(x *expression.Expr, r *record.Record) ([]byte, error) {
	in, err := x.Read(r, nil)
	if err != nil {
		return nil, err
	}
	v, err := x.Eval(in)
	return v.JSON(), err
}

func TestCases(t *testing.T) {
	for source, want := range streamtest.Cases(t, "testdata/cases.txt") {
		x, err := expression.Compile(source, 0)
		if err != nil {
			lines := strings.Split(err.Error(), "\n  ")
			column, reason, _ := strings.Cut(want, ": ")
			if got := fmt.Sprint("error ", len(lines[2])-1); got != column || !strings.Contains(lines[0], reason) || fault.Status(err) != fault.StatusUsage {
				t.Errorf("%s: got %s: %s; want %s", source, got, lines[0], want)
			}
			continue
		}
		got, err := evaluate(x, host())
		if reason, fails := strings.CutPrefix(want, "fails: "); fails {
			if err = cmp.Or(err, x.Check(func(fault.Warning) {})); err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("%s: got %s, %v; want %s", source, got, err, want)
			}
		} else if err = cmp.Or(err, x.Check(func(fault.Warning) {})); err != nil || cmp.Or(string(got), "absent") != want {
			t.Errorf("%s: got %s, %v; want %s", source, got, err, want)
		}
		if again, err := expression.Compile(x.Tree().String(), 0); err != nil || !again.Tree().Equal(x.Tree()) {
			t.Errorf("%s is printed as %s, which is another tree: %v", source, x.Tree(), err)
		}
	}
}

func TestTheDeepestRecordIsRead(t *testing.T) {
	deep := strings.Repeat("[", stream.MaxDepth-1) + "7" + strings.Repeat("]", stream.MaxDepth-1)
	r := &record.Record{Key: "a:1"}
	r.Replace([]stream.Attr{{Name: "deep", Value: []byte(deep)}})
	x, err := expression.Compile("deep ?? 0", 0)
	streamtest.Must(t, err)
	if got, err := evaluate(x, r); err != nil || string(got) != deep {
		t.Errorf("got %s, %v", got, err)
	}
}

// Each level of a < (…) < b names its middle twice, so 60 levels would be 2^60 parts.
func TestChainsCannotMultiplyWithoutLimit(t *testing.T) {
	_, err := expression.Compile(strings.Repeat("1<(", 60)+"x"+strings.Repeat(")<2", 60), 0)
	if err == nil || !strings.Contains(err.Error(), "more than 10000 parts") {
		t.Errorf("got %v", err)
	}
}

func TestOddValuesAreNoMistakeAmongGoodOnes(t *testing.T) {
	x, _ := expression.Compile(`n*2 > 1`, 0)
	for _, step := range []struct {
		n       string
		mistake bool
	}{{`null`, false}, {`""`, false}, {`"n/a"`, true}, {`5`, false}, {`true`, false}} {
		holds, err := x.Test([]value.Value{value.Of([]byte(step.n))})
		if mistake := x.Check(func(fault.Warning) {}); err != nil || holds != (step.n == "5") || (mistake != nil) != step.mistake {
			t.Errorf("after %s: got %v, %v, %v", step.n, holds, err, mistake)
		}
	}
}

var (
	quickOnes   = []string{"x/(x+d)", "x/(x+d)*100", "x==0", "x>2 && d<100", "round(x*1.5, 1) ?? 0", `x in [1, 2, "3"]`}
	quickInputs = []value.Value{value.Int(7), value.Decimal(1150, 2)}
)

func TestNumbersNeedNoMemory(t *testing.T) {
	for _, source := range quickOnes {
		x, err := expression.Compile(source, 0)
		streamtest.Must(t, err)
		if n := testing.AllocsPerRun(10, func() { _, err = x.Eval(quickInputs) }); n > 0 || err != nil {
			t.Errorf("%s: %v allocations, %v", source, n, err)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	for _, source := range quickOnes {
		b.Run(source, func(b *testing.B) {
			x, err := expression.Compile(source, 0)
			in := slices.Clone(quickInputs)
			for i := int64(0); err == nil && b.Loop(); i++ {
				in[0] = value.Int(i % 40)
				_, err = x.Eval(in)
			}
			streamtest.Must(b, err)
		})
	}
}
