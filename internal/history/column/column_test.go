package column

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

var recording = flag.Bool("record", false, "write the golden blocks that are missing")

var awkwardValues = []string{
	"0", "7", "-7", "1.10", "1.1", "25.0", "0.000001", "-0", "-0.0", "0.0", "1e3", "1E-7", "99999999", "100000000", "-1234567.0123",
	"9007199254740993", "99999999999999999", "-99999999999999999", "0.30000000000000004", "123456789012345678901234567890",
	"0.00000000000000001", "59.123456789012", "null", "true", `""`, `"7"`, `"a\nb\u0000"`, `{"a":[1,{}]}`,
}

// drawEvents draws lines that follow no order, since a block relies on none but that of time.
func drawEvents(t *rapid.T) (events []*stream.Event) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	count := rapid.SampledFrom([]int{1, 5, 60, 400, 400, 3000}).Draw(t, "lines")
	keys := rapid.SampledFrom([]int{1, 3, 200}).Draw(t, "keys")
	oddity := rapid.SampledFrom([]float64{0, 0.01, 0.5}).Draw(t, "oddity")
	if rapid.IntRange(0, 2).Draw(t, "kind") == 0 {
		return heartbeats(random, 12+keys/4, count, oddity)
	}
	names := []string{"a", "b", "l[2].n", `["x\"y"]`, "", "é"}
	now, level := stream.Time(-5), 0
	for range count {
		now += []stream.Time{0, 0, 1, stream.Second, 300 * stream.Second}[random.IntN(5)]
		e := &stream.Event{Time: now, Op: stream.Update, Key: fmt.Sprintf("c:k\"%d", random.IntN(keys))}
		if random.IntN(8) == 0 {
			e.Op = stream.Begin + stream.Op(random.IntN(8))
		}
		for _, i := range random.Perm(len(names))[:random.IntN(4)] {
			level += random.IntN(9) - 4
			attr := stream.Attr{Name: names[i], Value: fmt.Appendf(nil, "%.*f", i%3, float64(level*4096)/float64(1+i%3*99))}
			if random.Float64() < oddity {
				attr.Value = []byte(awkwardValues[random.IntN(len(awkwardValues))])
			} else if random.Float64() < oddity {
				attr.Name = fmt.Sprint("rare", random.Int())
			}
			if e.Op == stream.Update && random.IntN(20) == 0 {
				e.Unset = append(e.Unset, attr.Name)
			} else if e.Op == stream.Update || e.Op.IsWhole() {
				e.Set = append(e.Set, attr)
			}
		}
		if e.Op == stream.State || e.Op == stream.Begin {
			e.Extra = []stream.Attr{{Name: "version", Value: fmt.Append(nil, random.IntN(99))}}
		}
		events = append(events, e)
	}
	return events
}

// heartbeats are records that each report at a pace of their own, with some of a few attributes. That makes an order by key and flags.
func heartbeats(random *rand.Rand, records, count int, oddity float64) (events []*stream.Event) {
	for second := 0; len(events) < count; second++ {
		for n := range records {
			if (second+n*n)%(2*records+3*n) != 0 {
				continue
			}
			e := &stream.Event{Time: stream.Time(1700000000+second) * stream.Second, Op: stream.Update, Key: fmt.Sprint("s:", n)}
			for _, name := range []string{"a", "b", "l[2].n", "al", "é"} {
				if random.IntN(2) == 0 || name == "é" && e.Set == nil {
					e.Set = append(e.Set, stream.Attr{Name: name, Value: fmt.Append(nil, random.IntN(9))})
				}
			}
			if random.Float64() < oddity {
				e.Op = stream.Create + stream.Op(random.IntN(2))
				slices.Reverse(e.Set)
			}
			events = append(events, e)
		}
	}
	return events
}

func TestHeartbeatsLetAReaderOfOneAttributeSkipMostBytes(t *testing.T) {
	block := new(Encoder).Encode(spell(t, heartbeats(rand.New(rand.NewPCG(1, 2)), 100, 20_000, 0.001)))
	source := &countingSource{Reader: bytes.NewReader(block)}
	streamtest.Must(t, new(Batch).Decode(source, Selection{Attr: func(name string) bool { return name == "a" }, NarrowWholes: true}))
	if source.read > len(block)/3 { // it is one attribute of five
		t.Errorf("read %d of %d bytes", source.read, len(block))
	}
}

func spell(t streamtest.T, events []*stream.Event) []byte { return []byte(streamtest.Text(t, events)) }

func TestABlockGivesBackItsBytes(t *testing.T) {
	var encoder Encoder
	streamtest.Check(t, func(t *rapid.T) {
		text := spell(t, drawEvents(t))
		block := encoder.Encode(text)
		if got, err := Text(nil, bytes.NewReader(block)); err != nil || !bytes.Equal(got, text) || EncodingOf(block) != Columns {
			t.Fatalf("encoding %s, %v:\n%s\nwant:\n%s", EncodingOf(block), err, got, text)
		}
	})
}

func TestWhatColumnsCannotSpellIsKeptAsLines(t *testing.T) {
	for _, text := range []string{
		`{"op":"tick","t":1}` + "\n",
		`{"t":1,"op":"update","key":"a:1","set":{"x": [1, 2]}}` + "\n",
		`{"t":1.50,"op":"tick"}` + "\n",
		"no line of a stream\n",
		`{"t":1,"op":"create","key":"a:1","set":{"x":"` + strings.Repeat("x", encoding.MostText) + `"}}` + "\n",
	} {
		block := new(Encoder).Encode([]byte(text))
		if got, err := Text(nil, bytes.NewReader(block)); err != nil || string(got) != text || EncodingOf(block) != Lines {
			t.Errorf("%.80q: encoding %s, %v, %.80q", text, EncodingOf(block), err, got)
		}
	}
}

// selected is the naive reading of a Selection.
func selected(events []*stream.Event, s Selection) (kept []*stream.Event) {
	for _, e := range events {
		e = e.Clone()
		interest := Everything
		if e.Op.HasKey() {
			interest = s.InterestIn([]byte(e.Key))
		}
		if s.Narrows(e.Op) {
			e.Set = slices.DeleteFunc(e.Set, func(attr stream.Attr) bool { return !s.Attr(attr.Name) })
			e.Unset = slices.DeleteFunc(e.Unset, func(name string) bool { return !s.Attr(name) })
		}
		switch {
		case interest == Nothing, e.Op == stream.Tick && !s.Ticks, s.To != nil && e.Time >= *s.To:
		case e.Op == stream.Update && (interest == Outline || s.Attr != nil && len(e.Set)+len(e.Unset) == 0):
		default:
			kept = append(kept, e)
		}
	}
	return kept
}

func TestASelectionGivesWhatFilteringWould(t *testing.T) {
	var encoder Encoder
	var batch Batch
	streamtest.Check(t, func(t *rapid.T) {
		events := drawEvents(t)
		s := Selection{Ticks: rapid.Bool().Draw(t, "ticks"), NarrowWholes: rapid.Bool().Draw(t, "wholes")}
		if interests := rapid.SliceOfN(rapid.SampledFrom([]Interest{Nothing, Outline, Everything}), 0, 4).Draw(t, "interests"); len(interests) > 0 {
			s.Key = func(key []byte) Interest { return interests[int(key[len(key)-1])%len(interests)] }
		}
		if prefix := rapid.SampledFrom([]string{"", "a", "l", "rare1", "none"}).Draw(t, "names"); prefix != "" {
			s.Attr = func(name string) bool { return strings.HasPrefix(name, prefix) }
		}
		if rapid.Bool().Draw(t, "ends early") {
			s.To = &events[rapid.IntRange(0, len(events)-1).Draw(t, "to")].Time
		}
		block, want := encoder.Encode(spell(t, events)), spell(t, selected(events, s))
		for _, asText := range []bool{true, false} {
			s.AsText = asText && s.Key == nil && s.Attr == nil
			streamtest.Must(t, batch.Decode(bytes.NewReader(block), s))
			var got []byte
			for !batch.Done() {
				if at, _ := batch.Peek(); asText {
					got = batch.AppendLines(got, at+1)
				} else {
					got, _ = stream.AppendLine(got, batch.Next())
				}
			}
			if !bytes.Equal(got, want) {
				t.Fatalf("got:\n%s\nwant:\n%s", got, want)
			}
		}
	})
}

func TestLinesOfAnyLengthAndWidthAreSpelled(t *testing.T) {
	var long, wide []*stream.Event
	for n := range 2 * encoding.LongValue {
		text := strings.Repeat("x", n)
		long = append(long, &stream.Event{Time: stream.Time(70+n) * stream.Second, Op: stream.Update, Key: "s:1" + text[:n%(2*shortKey)], Set: []stream.Attr{
			{Name: "a", Value: []byte(`"` + text + `"`)}, {Name: "b" + text[:n%50], Value: fmt.Append(nil, int64(1)<<(n%56)*int64(1-n%3))},
		}})
	}
	for n := range leastOwnValues * mostColumns { // too many keys and columns for a table of cursors
		wide = append(wide, &stream.Event{Op: stream.Create, Key: fmt.Sprint("s:", n), Set: []stream.Attr{{Name: fmt.Sprint("a", n%mostColumns), Value: []byte("1")}}})
	}
	for _, events := range [][]*stream.Event{long, wide} {
		want := spell(t, events)
		block := new(Encoder).Encode(want)
		if got, err := Text(nil, bytes.NewReader(block)); err != nil || EncodingOf(block) != Columns || !bytes.Equal(got, want) {
			t.Fatalf("%d lines have the encoding %s, and come back as %.300s: %v", len(events), EncodingOf(block), got, err)
		}
	}
}

func TestUnorderedKeepsTheStateAtTheEnd(t *testing.T) {
	var encoder Encoder
	var batch Batch
	streamtest.Check(t, func(t *rapid.T) {
		events := drawEvents(t)
		to := events[rapid.IntRange(0, len(events)-1).Draw(t, "to")].Time + 1
		want, got := record.Table{}, record.Table{}
		for _, e := range selected(events, Selection{To: &to}) {
			want.Apply(e)
		}
		streamtest.Must(t, batch.Decode(bytes.NewReader(encoder.Encode(spell(t, events))), Selection{To: &to, Unordered: true}))
		for !batch.Done() {
			got.Apply(batch.Next())
		}
		if !maps.EqualFunc(got, want, func(a, b *record.Record) bool { return fmt.Sprint(a.Attrs()) == fmt.Sprint(b.Attrs()) }) {
			t.Fatalf("the states differ after:\n%s", spell(t, events))
		}
	})
}

func TestRunsHoldEachRecordsLinesWithinTheirStretches(t *testing.T) {
	var encoder Encoder
	var batch Batch
	streamtest.Check(t, func(t *rapid.T) {
		events := drawEvents(t)
		length := 1 + (events[len(events)-1].Time-events[0].Time)/rapid.SampledFrom([]stream.Time{1, 3, 20}).Draw(t, "stretches")
		horizon := func(at stream.Time) stream.Time { return at + length - (at-events[0].Time)%length }
		want, got := map[string]string{}, map[string]string{}
		collect := func(into map[string]string) flow.Sink {
			reached := stream.MinTime
			return flow.SinkFunc(func(e *flow.Event) error {
				var lines flow.Cutter
				lines.Start(e)
				for line := lines.Line(); line != nil && e.Op.HasKey(); line = lines.Line() {
					if horizon(line.Time) != horizon(e.Time) || horizon(e.Time) < reached {
						t.Fatalf("a line of %s at %d is outside its stretch", e.Key, line.Time)
					}
					reached = horizon(e.Time)
					spelled := new(flow.Speller).Spell(line).Clone()
					slices.SortStableFunc(spelled.Set, func(a, b stream.Attr) int { return strings.Compare(a.Name, b.Name) })
					into[e.Key] += fmt.Sprintf("%d %v %s %s\n", spelled.Time, spelled.Op, spelled.Set, spelled.Unset)
				}
				return nil
			})
		}
		// A record's updates count only while it is live.
		wanted, keys := flow.Typer{}, flow.Keys{}
		lineByLine := collect(want)
		for _, e := range events {
			if e.Op.HasKey() {
				keys.Number(stream.Create, []byte(e.Key))
				wanted.Keys.Number(stream.Create, []byte(e.Key))
			}
		}
		for _, e := range events {
			if typed := wanted.Type(e); typed != nil {
				streamtest.Must(t, lineByLine.Take(typed))
			}
		}
		streamtest.Must(t, batch.Decode(bytes.NewReader(encoder.Encode(spell(t, events))), Selection{Horizon: horizon}))
		streamtest.Must(t, batch.Each(stream.MaxTime+1, &keys, collect(got)))
		if !maps.Equal(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	})
}

func TestManyRecordsKeepTheOrderOfTheirOwnLines(t *testing.T) {
	const stretch = 3000
	random := rand.New(rand.NewPCG(1, 2))
	var keys flow.Keys
	var typer flow.Typer
	for n := range manyRecords {
		keys.Add(fmt.Sprint("s:", n))
		typer.Keys.Add(fmt.Sprint("s:", n))
	}
	var events []*stream.Event
	for at := range stream.Time(3 * stretch) {
		e := &stream.Event{Time: at, Op: stream.Delete, Key: fmt.Sprint("s:", 7*random.IntN(3000))}
		if chance := random.IntN(10); chance > 0 {
			e.Op, e.Set = []stream.Op{stream.Create, stream.Update}[min(1, chance/3)], []stream.Attr{{Name: "x", Value: fmt.Append(nil, int(at))}}
		}
		events = append(events, e)
	}
	collect := func(into map[string]string) flow.Sink {
		var reached stream.Time
		return flow.SinkFunc(func(e *flow.Event) error {
			if e.Time/stretch < reached {
				t.Fatalf("%s at %d comes after a later stretch", e.Key, e.Time)
			}
			reached = e.Time / stretch
			var lines flow.Cutter
			lines.Start(e)
			for line := lines.Line(); line != nil; line = lines.Line() {
				into[e.Key] += fmt.Sprint(line.Time, line.Op, line.Set)
			}
			return nil
		})
	}
	want, got := map[string]string{}, map[string]string{}
	lineByLine := collect(want)
	for _, e := range events {
		streamtest.Must(t, typer.Give(e, lineByLine))
	}
	var batch Batch
	horizon := func(at stream.Time) stream.Time { return at + stretch - at%stretch }
	streamtest.Must(t, batch.Decode(bytes.NewReader(new(Encoder).Encode(spell(t, events))), Selection{Horizon: horizon}))
	streamtest.Must(t, batch.Each(stream.MaxTime, &keys, collect(got)))
	if !maps.Equal(got, want) {
		t.Error("the records' lines differ")
	}
}

func TestAHorizonMakesRunsAndIsNotAskedBeyondTheEnd(t *testing.T) {
	var events []*stream.Event
	for i := range 4 * leastOwnValues {
		events = append(events, &stream.Event{Time: stream.Time(i), Op: stream.Update, Key: "s:1", Set: []stream.Attr{{Name: "x", Value: fmt.Append(nil, i)}}})
	}
	block, to := new(Encoder).Encode(spell(t, events)), stream.Time(24)
	for span, wantRows := range map[stream.Time]int{1: 24, 4: 6, 12: 2} {
		var batch Batch
		var asked stream.Time
		horizon := func(at stream.Time) stream.Time { asked = at; return at + span }
		streamtest.Must(t, batch.Decode(bytes.NewReader(block), Selection{To: &to, Horizon: horizon}))
		if len(batch.rows) != wantRows || asked >= to {
			t.Fatalf("spans of %d give %d rows, want %d; the last that was asked about starts at %d", span, len(batch.rows), wantRows, asked)
		}
	}
}

// polls is a feed whose records have a clock, a level that moves now and then, and a price.
func polls(t streamtest.T, records, count int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var events []*stream.Event
	levels := make([]int, records)
	for poll := range count {
		now := stream.Time(1700000000+300*poll) * stream.Second
		for n := range records {
			e := &stream.Event{Time: now, Op: stream.Update, Key: fmt.Sprint("s:", n)}
			e.Set = append(e.Set, stream.Attr{Name: "seen", Value: (now - stream.Time(random.IntN(60))*stream.Second).AppendSeconds(nil)})
			if poll == 0 {
				e.Op, e.Set = stream.Create, append(e.Set, stream.Attr{Name: "name", Value: fmt.Appendf(nil, `"stop %d"`, n)})
			}
			if levels[n] += random.IntN(3) - 1; random.IntN(4) == 0 {
				e.Set = append(e.Set, stream.Attr{Name: "level", Value: fmt.Append(nil, levels[n])}, stream.Attr{Name: "price", Value: fmt.Append(nil, float64(random.IntN(900))/100)})
			}
			events = append(events, e)
		}
		events = append(events, &stream.Event{Time: now, Op: stream.Tick})
	}
	return spell(t, events)
}

type countingSource struct {
	*bytes.Reader
	read int
}

func (c *countingSource) ReadAt(into []byte, offset int64) (int, error) {
	c.read += len(into)
	return c.Reader.ReadAt(into, offset)
}

func TestOneAttributeOfOneRecordReadsLittle(t *testing.T) {
	text := polls(t, 400, 200)
	source := &countingSource{Reader: bytes.NewReader(new(Encoder).Encode(text))}
	var batch Batch
	streamtest.Must(t, batch.Decode(source, Selection{
		Key:  func(key []byte) Interest { return map[string]Interest{"s:399": Everything}[string(key)] },
		Attr: func(name string) bool { return name == "level" },
	}))
	var want []string
	for line := range strings.Lines(string(text)) {
		if _, level, has := strings.Cut(line, `"level":`); strings.Contains(line, `"update","key":"s:399"`) && has {
			want = append(want, level[:strings.IndexByte(level, ',')])
		}
	}
	var got []string
	for !batch.Done() {
		if e := batch.Next(); e.Op == stream.Update {
			got = append(got, string(e.Set[0].Value))
		}
	}
	if len(want) < 20 || !slices.Equal(got, want) || int64(source.read) > source.Size()/10 {
		t.Errorf("read %d of %d bytes, for %v; want %v", source.read, source.Size(), got, want)
	}
}

// The golden blocks pin the encodings: every later version must read them. They are never written again.
func TestGoldenBlocks(t *testing.T) {
	for name, kind := range map[string]Encoding{"polls": Columns, "awkward": Columns, "quiet": Columns, "heartbeats": Columns, "spaced": Lines} {
		text, err := os.ReadFile("testdata/" + name + ".jsonl")
		streamtest.Must(t, err)
		block, err := os.ReadFile("testdata/" + name + ".block")
		if *recording && errors.Is(err, os.ErrNotExist) {
			block = new(Encoder).Encode(text)
			err = os.WriteFile("testdata/"+name+".block", block, 0o644)
		}
		streamtest.Must(t, err)
		if got, err := Text(nil, bytes.NewReader(block)); err != nil || !bytes.Equal(got, text) || EncodingOf(block) != kind {
			t.Errorf("%s: encoding %s, %v:\n%s", name, EncodingOf(block), err, got)
		}
	}
}

func TestEveryFlippedByteIsNoticed(t *testing.T) {
	block := new(Encoder).Encode(polls(t, 5, 30))
	for i := range block {
		block[i] ^= 0x10
		if _, err := Text(nil, bytes.NewReader(block)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("byte %d: %v", i, err)
		}
		block[i] ^= 0x10
		if _, err := Text(nil, bytes.NewReader(block[:i])); !errors.Is(err, ErrCorrupt) {
			t.Errorf("cut at %d: %v", i, err)
		}
	}
}

type failingSource struct{ *bytes.Reader }

func (failingSource) ReadAt([]byte, int64) (int, error) { return 0, os.ErrDeadlineExceeded }

func TestAFailedReadIsNotCorruption(t *testing.T) {
	_, err := Text(nil, failingSource{bytes.NewReader(new(Encoder).Encode(polls(t, 1, 1)))})
	if !errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, ErrCorrupt) {
		t.Error(err)
	}
}

func TestLiesAboutSizesAllocateNothing(t *testing.T) {
	counts := func(numbers ...int) (text []byte) {
		for _, n := range numbers {
			text = encoding.AppendCount(text, n)
		}
		return text
	}
	tables := func(numbers ...int) []byte {
		return frame(Columns, encoding.AppendPacked(nil, counts(numbers...)), nil)
	}
	packed := encoding.Reader{Rest: encoding.AppendPacked(nil, make([]byte, 1000))}
	zeros := packed.Take(packed.Count(packed.Count(1000)))
	_, _ = Text(nil, bytes.NewReader(new(Encoder).Encode(polls(t, 5, 30)))) // makes the libraries' own tables
	for name, block := range map[string][]byte{
		"text beyond any block": frame(Lines, append(counts(1<<40, len(zeros)), zeros...), nil),
		"text beyond its frame": frame(Lines, append(counts(60<<20, len(zeros)), zeros...), nil),
		"text unlike its frame": frame(Lines, append(counts(400<<10, len(zeros)), zeros...), nil),
		"lines":                 tables(1<<30, 100, 2, 0, 0, 0, 0, 0),
		"fields":                tables(1, 100, 2, 1<<30),
		"shapes":                tables(MostLines, 100, 2, 0, MostLines),
		"a part":                tables(1, 100, 2, 0, 0, 0, 30<<20, 1, 1, 1, 1, 0),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Text(nil, bytes.NewReader(block))
		if runtime.ReadMemStats(&after); !errors.Is(err, ErrCorrupt) || after.TotalAlloc-before.TotalAlloc > 100<<10 {
			t.Errorf("%s: %v, after %d bytes", name, err, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

// FuzzDecode mends the checksums, so that the fuzzer gets past them.
func FuzzDecode(f *testing.F) {
	for _, name := range []string{"polls", "awkward", "quiet", "heartbeats"} {
		block, err := os.ReadFile("testdata/" + name + ".block")
		streamtest.Must(f, err)
		d := decoder{source: bytes.NewReader(block)}
		streamtest.Must(f, d.readHead())
		var parts [][]byte
		for _, p := range d.head.parts {
			parts = append(parts, block[p.offset:p.offset+p.size])
		}
		f.Add(d.head.encode(nil), bytes.Join(parts, []byte("<part>")))
	}
	f.Fuzz(func(t *testing.T, tables, joined []byte) {
		parts := bytes.Split(joined, []byte("<part>"))
		sizes := new(head).encode(parts)[len(new(head).encode(nil)):]
		block := frame(Columns, encoding.AppendPacked(nil, slices.Concat(tables, sizes)), parts)
		if _, err := Text(nil, bytes.NewReader(block)); err != nil && !errors.Is(err, ErrCorrupt) {
			t.Fatal(err)
		}
		var batch Batch
		s := Selection{Attr: func(name string) bool { return len(name)%2 == 1 }, Key: func(key []byte) Interest { return Interest(key[len(key)-1] % 3) }}
		if len(joined)%2 == 0 {
			s.To = new(1700003000 * stream.Second)
		}
		if len(tables)%3 > 0 {
			s.Horizon = func(t stream.Time) stream.Time { return t + 900*stream.Second }
			s.Unordered = len(tables)%3 == 1
		}
		for err := batch.Decode(bytes.NewReader(block), s); err == nil && !batch.Done(); {
			batch.Next()
		}
	})
}
