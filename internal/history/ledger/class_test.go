package ledger_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

const second = stream.Second

// A logged is class P, with the events that it has written.
type logged struct {
	*ledger.Class
	t      *testing.T
	events []*stream.Event
}

func newLogged(t *testing.T, rules ...string) *logged {
	l := &logged{t: t}
	var err error
	l.Class, err = ledger.NewClass("P", &ledger.Meta{Rules: rules}, l)
	streamtest.Must(t, err)
	return l
}

func (l *logged) Write(e *stream.Event) error {
	l.events = append(l.events, e.Clone())
	return nil
}

func (l *logged) put(seconds stream.Time, key, whole string) {
	l.t.Helper()
	streamtest.Must(l.t, l.Put(seconds*second, key, []byte(whole)))
}

// wrote checks the events since it was last called.
func (l *logged) wrote(want ...string) {
	l.t.Helper()
	streamtest.Expect(l.t, l.events, want...)
	l.events = nil
}

func (l *logged) hasVersions(want string) {
	l.t.Helper()
	var got []string
	for _, key := range l.Keys() {
		got = append(got, fmt.Sprint(key, "=", l.Version(key)))
	}
	if strings.Join(got, " ") != want {
		l.t.Errorf("the versions are %v, want %s", got, want)
	}
}

func TestOnlyChangesAreWritten(t *testing.T) {
	l := newLogged(t)
	l.put(1, "P:a", `{"x":1,"y":{"m":1,"n":2}}`)
	l.put(2, "P:a", `{"y":{"n":2,"m":1},"x":1}`)
	l.put(3, "P:a", `{"x":2,"z":null}`)
	streamtest.Must(t, l.Delete(4*second, "P:a"))
	l.wrote(`1 create P:a x=1 y={"m":1,"n":2}`, `3 update P:a x=2 z=null -y`, `4 delete P:a`)
	if v, err := l.Value("P:a"); v != nil || err != nil || l.Meta.First != second || l.Meta.Clock != 4*second {
		t.Errorf("got %s, %v, and %+v", v, err, l.Meta)
	}
}

func TestAKeyNeverHasTheSameVersionTwice(t *testing.T) {
	l := newLogged(t)
	l.put(1, "P:a", `{"x":1}`)
	l.put(1, "P:b", `{"x":1}`)
	l.put(2, "P:a", `{"x":2}`)
	l.put(2, "P:b", `{"x":1}`)
	l.hasVersions("P:a=2 P:b=1")
	streamtest.Must(t, l.Delete(3*second, "P:a"))
	streamtest.Must(t, l.Delete(3*second, "P:b"))
	l.put(4, "P:a", `{"x":1}`)
	l.put(4, "P:c", `{"x":1}`)
	l.hasVersions("P:a=3 P:c=3")
}

func TestACheckpointRestoresValuesAndVersions(t *testing.T) {
	l, checkpoint, restored := newLogged(t), newLogged(t), newLogged(t)
	l.put(1, "P:b", `{"x":1}`)
	l.put(1, "P:a", `{}`)
	for n := range 3 {
		l.put(2, "P:gone", fmt.Sprintf(`{"x":%d}`, n))
	}
	l.put(2, "P:b", `{"x":1,"y":[2]}`)
	streamtest.Must(t, l.Delete(2*second, "P:gone"))
	streamtest.Must(t, l.Checkpoint(3*second, checkpoint))
	for _, e := range checkpoint.events {
		restored.Replay(e)
	}
	checkpoint.wrote(`3 begin retired:3`, `3 state P:a version:1`, `3 state P:b x=1 y=[2] version:2`)
	restored.put(4, "P:b", `{"x":1,"y":[3]}`)
	restored.put(4, "P:gone", `{}`)
	restored.wrote(`4 update P:b y=[3]`, `4 create P:gone`)
	restored.hasVersions("P:a=1 P:b=3 P:gone=4")
}

func TestNewRulesSplitRecordsAndChangeNoValue(t *testing.T) {
	l := newLogged(t)
	const whole = `{"g":[1,2],"n":"a"}`
	l.put(1, "P:a", whole)
	l.put(1, "P:skipped", whole)
	l.events = nil
	rules, err := partition.Parse("/P/*/g[*]", "ETF")
	streamtest.Must(t, err)
	streamtest.Must(t, l.SetRules(2*second, rules, func(key string) bool { return key == "P:skipped" }))
	streamtest.Must(t, l.SetRules(2*second, rules, nil))
	l.wrote(`2 update P:a g[1]=1 g[2]=2 -g`)
	if v, err := l.Value("P:a"); err != nil || streamtest.Encode(streamtest.Decode(v)) != whole {
		t.Errorf("the value became %s, %v", v, err)
	}
	l.put(3, "P:a", `{"g":[1,2,3],"n":"a"}`)
	l.wrote(`3 update P:a g[3]=3`)

	reopened := newLogged(t, l.Meta.Rules...)
	reopened.put(4, "P:b", `{"g":[5]}`)
	reopened.wrote(`4 create P:b g[1]=5`)
}

func TestUpdateFieldsTakesOnlyWholeFields(t *testing.T) {
	for _, c := range []struct {
		rule, update string
		done         bool
		want         []string
	}{
		{"ETF", `"set":{"x":1,"y":3}`, true, []string{`2 update P:a y=3`}},
		{"ETF", `"set":{"x":1}`, true, nil},
		{"ETF", `"set":{"y.z":3}`, false, nil},
		{"ETF", `"set":{"x":2,"x":1}`, false, nil},
		{"ETF", `"set":{"x":2},"unset":["y"]`, false, nil},
		{"EAO", `"set":{"x":2}`, false, nil},
	} {
		l := newLogged(t, c.rule)
		l.put(1, "P:a", `{"x":1,"y":2}`)
		l.events = nil
		e, err := new(stream.Decoder).Decode([]byte(`{"t":2,"op":"update","key":"P:a",` + c.update + `}`))
		streamtest.Must(t, err)
		if done, err := l.UpdateFields(e); done != c.done || err != nil {
			t.Errorf("%s under %s: got %v, %v", c.update, c.rule, done, err)
		}
		l.wrote(c.want...)
	}
}

func TestAHistoryOnlyGrowsForward(t *testing.T) {
	l := newLogged(t)
	l.put(-5, "P:a", `{"x":1}`)
	l.put(-5, "P:a", `{"x":2}`)
	for _, err := range []error{l.Put(-6*second, "P:a", []byte(`{}`)), l.Delete(-6*second, "P:a"), l.Tick(-6 * second), l.Poll(-6 * second)} {
		if !errors.Is(err, ledger.ErrBehind) {
			t.Errorf("got %v, want ErrBehind", err)
		}
	}
	l.wrote(`-5 create P:a x=1`, `-5 update P:a x=2`)
	l.hasVersions("P:a=2")
	if ledger.CheckNotFuture(clock.Now()+23*clock.Hour) != nil || ledger.CheckNotFuture(clock.Now()+25*clock.Hour) == nil {
		t.Error("the future does not start in a day")
	}
}

func TestADeltaThatCannotBeWrittenIsNotApplied(t *testing.T) {
	full := errors.New("the disk is full")
	class, err := ledger.NewClass("P", &ledger.Meta{}, stream.SinkFunc(func(*stream.Event) error { return full }))
	streamtest.Must(t, err)
	if err := class.Put(second, "P:a", []byte(`{}`)); !errors.Is(err, full) || class.Len() > 0 || class.Meta.Started {
		t.Errorf("got %v, with %v and %+v", err, class.Keys(), class.Meta)
	}
}

func TestSettleTicksOnlyAfterDeltas(t *testing.T) {
	l := newLogged(t)
	streamtest.Must(t, l.Settle())
	l.put(1, "P:a", `{}`)
	streamtest.Must(t, l.Settle())
	streamtest.Must(t, l.Settle())
	l.wrote(`1 create P:a`, `1 tick`)
}

func TestNewKeysPassOverLiveOnes(t *testing.T) {
	l := newLogged(t)
	l.put(1, "P:2", `{}`)
	if first, next := l.NewKey(false), l.NewKey(false); first != "P:1" || next != "P:3" {
		t.Errorf("got %s and %s", first, next)
	}
	if a, b := l.NewKey(true), l.NewKey(true); a == b || len(a) != len("P:")+36 || l.Meta.Counter != 3 {
		t.Errorf("got %s and %s, and the counter %d", a, b, l.Meta.Counter)
	}
}
