package flow_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A diary has what a sink was given about each key. It fails on a number that is not that of the key.
type diary struct {
	lines map[string][]string
	keys  map[flow.ID]string
}

func newDiary() *diary { return &diary{map[string][]string{}, map[flow.ID]string{}} }

func (d *diary) Take(e *flow.Event) error {
	line := fmt.Sprint(e.Time, e.Op)
	for i := range e.Set {
		line += fmt.Sprint(" ", e.Set[i].Name, e.Set[i].Last())
	}
	d.lines[e.Key] = append(d.lines[e.Key], line)
	if !e.Op.HasKey() {
		return nil
	}
	if key, isLive := d.keys[e.ID]; isLive && key != e.Key || !isLive && !e.Op.IsWhole() {
		return fmt.Errorf("%v of %s has the number of %q", e.Op, e.Key, key)
	}
	d.keys[e.ID] = e.Key
	if e.Op == stream.Delete {
		delete(d.keys, e.ID)
	}
	return nil
}

// dealMany gives a sink enough events for several rounds.
func dealMany(sink flow.Sink) error {
	random, lines := rand.New(rand.NewPCG(1, 2)), flow.FromStream(sink)
	err := lines.Write(stream.NewBegin(0, "", false))
	for n := 0; n < 5000 && err == nil; n++ {
		e := &stream.Event{Time: stream.Time(n), Op: []stream.Op{stream.Create, stream.Update, stream.Delete, stream.Create, stream.Tick}[random.IntN(5)]}
		if e.Op.HasKey() {
			e.Key = fmt.Sprint("c:", random.IntN(100))
		}
		if e.Op == stream.Create || e.Op == stream.Update {
			text := value.FromText(fmt.Sprint(n, strings.Repeat("x", random.IntN(4000))))
			e.Set = []stream.Attr{{Name: fmt.Sprint("a", random.IntN(300)), Value: text.JSON()}}
		}
		err = lines.Write(e)
	}
	return errors.Join(err, lines.Write(&stream.Event{Time: 5000, Op: stream.End}))
}

func TestADealerGivesEachRecordToOneSink(t *testing.T) {
	want, hands := newDiary(), []*diary{newDiary(), newDiary(), newDiary()}
	dealer := flow.NewDealer([]flow.Sink{hands[0], hands[1], hands[2]})
	if err := errors.Join(dealMany(want), dealMany(dealer), dealer.Flush()); err != nil {
		t.Fatal(err)
	}
	got := map[string][]string{}
	for i, hand := range hands {
		if !slices.Equal(hand.lines[""], want.lines[""]) || len(hand.lines) < 10 {
			t.Errorf("sink %d has %d keys, and %d lines about none", i, len(hand.lines), len(hand.lines[""]))
		}
		maps.Copy(got, hand.lines)
	}
	if !maps.EqualFunc(got, want.lines, slices.Equal) {
		t.Error("the records' lines differ")
	}
}

func TestADealerStopsAtASinksError(t *testing.T) {
	full := errors.New("full")
	dealer := flow.NewDealer([]flow.Sink{newDiary(), flow.SinkFunc(func(e *flow.Event) error {
		if e.Op == stream.Delete {
			return full
		}
		return nil
	})})
	if dealt, flushed := dealMany(dealer), dealer.Flush(); !errors.Is(dealt, full) || !errors.Is(flushed, full) {
		t.Errorf("got %v and %v", dealt, flushed)
	}
}
