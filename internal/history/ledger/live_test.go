package ledger

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// A transcript is a Sink that keeps its lines.
type transcript struct{ text []byte }

func (s *transcript) Write(e *stream.Event) (err error) {
	s.text, err = stream.AppendLine(s.text, e)
	return err
}

// A plainClass is the model: whole records in a map, each split anew.
type plainClass struct {
	transcript
	versions map[string]int64
	retired  int64
}

func (p *plainClass) Write(e *stream.Event) error {
	switch e.Op {
	case stream.Create:
		p.versions[e.Key] = p.retired + 1
	case stream.Delete:
		p.retired = max(p.retired, p.versions[e.Key])
		delete(p.versions, e.Key)
	default:
		p.versions[e.Key]++
	}
	return p.transcript.Write(e)
}

func (p *plainClass) checkpoint(t *testing.T, live record.Table) string {
	var out transcript
	begin := stream.NewBegin(0, "", false)
	if p.retired > 0 {
		begin.Extra = []stream.Attr{{Name: "retired", Value: fmt.Append(nil, p.retired)}}
	}
	streamtest.Must(t, out.Write(begin))
	for _, key := range slices.Sorted(maps.Keys(live)) {
		version := []stream.Attr{{Name: "version", Value: fmt.Append(nil, p.versions[key])}}
		streamtest.Must(t, out.Write(&stream.Event{Op: stream.State, Key: key, Set: live[key].Attrs(), Extra: version}))
	}
	return string(out.text)
}

// randomObject mostly has the same names. The rest have odd, repeated or very many names, or a long value.
func randomObject(random *rand.Rand) []byte {
	names := []string{"a", "b", "c"}
	switch random.IntN(12) {
	case 0, 1, 2:
		names = nil
		for range random.IntN(5) {
			names = append(names, []string{"a", "b", "c", "ab", `\u0061`, "a.b", "", `\"`}[random.IntN(8)])
		}
	case 3:
		for i := range []int{60, mostPackedAttrs}[random.IntN(2)] {
			names = append(names, fmt.Sprint("f", i))
		}
	}
	values := []string{"1", "1.0", "22", `"x"`, `"\u0078"`, `"},\"b\":"`, "null", "{}", `{"a":[1,2]}`, `{"b":1,"a":2}`, "[1]"}
	var fields []string
	for _, name := range names {
		fields = append(fields, `"`+name+`":`+values[random.IntN(1+random.IntN(len(values)))])
	}
	if random.IntN(100) == 0 {
		fields = append(fields, `"long":"`+strings.Repeat("y", mostPackedBytes)+`"`)
	}
	return []byte("{" + strings.Join(fields, ",") + "}")
}

func TestPackedRecordsActLikePlainOnes(t *testing.T) {
	for seed := range uint64(36) {
		random := rand.New(rand.NewPCG(seed, 0))
		var written transcript
		meta := &Meta{Rules: [][]string{nil, {"/*/*/*/*", "/*/*/*"}, {"/*/*"}}[seed%3]}
		class, err := NewClass("P", meta, &written)
		streamtest.Must(t, err)
		rules, err := partition.Parse(meta.Rules...)
		streamtest.Must(t, err)
		// Start near the limits, so that some records stay packed and some shapes find no room.
		class.weight, class.inShapes = mostUnpacked-random.IntN(2)*20, random.IntN(2)*(mostInShapes-10)
		plain := &plainClass{versions: map[string]int64{}}
		mirror := record.NewMirror(plain)
		for step := range stream.Time(300) {
			key := fmt.Sprint("P:", random.IntN(8))
			if class.Has(key) && random.IntN(6) == 0 {
				streamtest.Must(t, class.Delete(step, key))
				streamtest.Must(t, mirror.Delete(step, key))
				continue
			}
			whole := randomObject(random)
			attrs, err := rules.Split(key, whole)
			streamtest.Must(t, err)
			streamtest.Must(t, mirror.Put(step, key, attrs))
			streamtest.Must(t, class.Put(step, key, whole))
		}
		if string(written.text) != string(plain.text) {
			t.Fatalf("seed %d: the deltas are\n%.3000s\nwant\n%.3000s", seed, written.text, plain.text)
		}
		var checkpoint transcript
		streamtest.Must(t, class.Checkpoint(0, &checkpoint))
		if want := plain.checkpoint(t, mirror.Live); string(checkpoint.text) != want {
			t.Fatalf("seed %d: the checkpoint is\n%.3000s\nwant\n%.3000s", seed, checkpoint.text, want)
		}
	}
}

func TestARecordTakesLittleMoreThanItsText(t *testing.T) {
	const records = 20_000
	whole := []byte(`{"id":1000001,"name":"customer 0000001","city":"city 007","active":true,"balance":107919,"tier":1}`)
	class, err := NewClass("P", &Meta{}, stream.SinkFunc(func(*stream.Event) error { return nil }))
	streamtest.Must(t, err)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range records {
		streamtest.Must(t, class.Put(0, CountedKey("P", int64(i)), whole))
	}
	runtime.ReadMemStats(&after)
	if each := int(after.TotalAlloc-before.TotalAlloc) / records; each > 3*len(whole) {
		t.Errorf("a record of %d bytes allocates %d", len(whole), each)
	}
	if n := testing.AllocsPerRun(100, func() { err = class.Put(0, "P:7", whole) }); n > 0 || err != nil {
		t.Errorf("an unchanged record takes %v allocations: %v", n, err)
	}
}
