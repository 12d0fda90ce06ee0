package plan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/load"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/query/catalog"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/internal/query/runner"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// drawMixed draws records whose kind seldom changes, which lets the log skip some of them.
func drawMixed(t *rapid.T) map[string]any {
	record := streamtest.Object(t, 2)
	for _, name := range []string{"a", "b", pick(t, "c", "Max Temp", "a.b", fmt.Sprint("rare", rapid.IntRange(0, 99).Draw(t, "rare")))} {
		text := pick(t, "1", "2", "7", "1.10", "-0", "1e3", "123456789012345678901234567890", "0.5", `"7"`, "true", "null", `{"n":3}`, "[1]", "")
		if delete(record, name); text != "" {
			record[name] = streamtest.Decode([]byte(text))
		}
	}
	record["kind"] = pick(t, "x", "x", "x", "x", "x", "x", "x", "x", "x", "y")
	return record
}

// store makes a database whose segments have at least that many events. The last one stays open.
// The first half of the events is stored by the first rules, and the rest by the last.
func store(t *rapid.T, dir string, events []*stream.Event, least int, rules ...partition.Rules) *db.Writer {
	w := db.NewWriter(dir, db.Options{Create: true, Disk: dbtest.QuickDisk{}})
	for from, to := 1, 2; to < len(events); to++ {
		if to < len(events)-1 && (to-from < least || events[to].Time == events[to-1].Time) {
			continue
		}
		if from > 1 {
			streamtest.Must(t, w.Compact())
		}
		part := slices.Concat(events[:1], events[from:to], []*stream.Event{{Time: events[to-1].Time, Op: stream.End}})
		part[0] = stream.NewBegin(part[1].Time, "", false)
		setRules(t, w, part, rules[from*len(rules)/len(events)])
		in := stream.NewReader(strings.NewReader(streamtest.Text(t, part)))
		begin, err := in.Next()
		streamtest.Must(t, err)
		streamtest.Must(t, load.Append(w, begin, in, load.Options{}))
		from = to
	}
	return w
}

func setRules(t *rapid.T, w *db.Writer, part []*stream.Event, rules partition.Rules) {
	streamtest.Must(t, w.Update(func(tx *db.Tx) error {
		for _, e := range part {
			if name, _ := stream.SplitKey(e.Key); name != "" {
				class, err := tx.Class(name)
				streamtest.Must(t, err)
				streamtest.Must(t, class.SetRules(part[0].Time, rules, func(string) bool { return false }))
			}
		}
		return nil
	}))
}

const refused = "(refused)"

// piped runs the calls after tau one by one, with JSON between them.
func piped(t *rapid.T, text string, calls plan.Pipeline, warn fault.Warn) string {
	for _, call := range calls {
		var out strings.Builder
		definition, _ := catalog.Find(call.Name)
		op, err := definition.New(call, operator.Env{Out: stream.NewWriter(&out), Text: &out, Warn: warn})
		streamtest.Must(t, err)
		if stream.Copy(op, stream.NewReader(strings.NewReader(text))) != nil {
			return refused
		}
		text = out.String()
	}
	return text
}

// read runs tau. Without pushdown it reads every line, and drops those of other keys afterwards.
func read(t *rapid.T, call operator.Call, pushdown bool, warn fault.Warn) string {
	q, err := tau.QueryOf(call, clock.Now())
	streamtest.Must(t, err)
	var text strings.Builder
	var out stream.Sink = stream.NewWriter(&text)
	if all, keys, share := out, q.Keys, q.Shard; !pushdown {
		q.Keys, q.Shard = nil, shard.Shard{}
		if len(keys) == 1 { // the begin line has names from the classes that are read
			if class, _ := stream.SplitKey(keys[0]); q.Classes == nil || slices.Contains(q.Classes, class) {
				q.Classes = []string{class}
			} else {
				q.Keys = keys // no class is read
			}
		}
		out = stream.SinkFunc(func(e *stream.Event) error {
			if e.Op.HasKey() && (!share.Has(e.Key) || keys != nil && !slices.Contains(keys, e.Key)) {
				return nil
			}
			return all.Write(e)
		})
	}
	err = tau.Run(t.Context(), q, out, warn)
	if err != nil && len(q.Where)+len(q.Attrs) > 0 { // the caller checks that sigma or pi refuses it too
		return refused
	}
	streamtest.Must(t, err)
	return text.String()
}

func TestEveryConfigurationPrintsTheSameBytes(t *testing.T) {
	streamtest.Check(t, func(rt *rapid.T) {
		s, dir := pick(rt, scales...), t.TempDir()
		events, least := streamtest.HistoryOf(rt, streamtest.Rules(rt), drawMixed), 3
		if pick(rt, false, false, true) {
			events, least = drawPolled(rt), polledSegment
		}
		keyed := slices.DeleteFunc(slices.Clone(events), func(e *stream.Event) bool { return !e.Op.HasKey() })
		if len(keyed) == 0 {
			rt.Skip("no history")
		}
		for _, e := range events {
			e.Time = s.at(e.Time)
		}
		rules := []partition.Rules{streamtest.Rules(rt), streamtest.Rules(rt)}
		t.Chdir(dir) // where chi --from looks
		streamtest.Must(rt, os.WriteFile("history", []byte(streamtest.Text(rt, events)), 0o600))
		for _, name := range []string{"rows", "columns", "converted"} {
			w := store(rt, filepath.Join(dir, name), events, least, rules...)
			if name != "columns" {
				streamtest.Must(rt, dbtest.ToFormat1(w.Place))
			}
			if name == "converted" {
				streamtest.Must(rt, w.Convert())
			}
		}
		for range 4 {
			source, rest, _ := strings.Cut(drawPipeline(rt, s), " | ")
			source += pick(rt, "", "", " --key "+shell.Quote(pick(rt, keyed...).Key)) + pick(rt, "", " | sigma kind=y", " | sigma kind=x 'b.n!=3'", " | sigma 'a>1'") +
				pick(rt, "", "", " | pi a b", " | pi a b.n 'Max Temp' a.b", " | pi 'b[1]' kind")
			pipeline, err := plan.Parse(source + pick(rt, " | "+rest, " | "+rest, ""))
			streamtest.Must(rt, err)
			if pipeline.Check() == nil {
				compareConfigurations(rt, dir, pipeline, "rows", "columns", "converted")
			}
		}
		// Operators would hide most of what joining and restating can get wrong, such as the order of attributes.
		moment := string(pick(rt, keyed...).Time.AppendSeconds([]byte("tau --at ")))
		for _, text := range []string{moment + pick(rt, "", " | pi a", " | sigma kind=x"), drawTau(rt, s) + " | sigma kind=y"} {
			pipeline, err := plan.Parse(text)
			streamtest.Must(rt, err)
			compareConfigurations(rt, dir, pipeline, "rows", "columns", "converted")
		}
	})
}

func compareConfigurations(t *rapid.T, dir string, pipeline plan.Pipeline, databases ...string) {
	var warnings []string
	warn := func(w fault.Warning) {
		if w.Holds() && w.Code != fault.NoKey && !strings.Contains(w.Text, "window") && !strings.Contains(w.Text, "class") { // those are about tau's own arguments
			text, _, _ := strings.Cut(w.Text, "; did you mean")
			warnings = append(warnings, text)
		}
	}
	on := func(name string, p plan.Pipeline) plan.Pipeline {
		return append(plan.Pipeline{p[0].With("db", filepath.Join(dir, name))}, p[1:]...)
	}
	want := piped(t, read(t, on("rows", pipeline)[0].Without("where"), false, warn), slices.Concat(tau.Absorbed(pipeline[0]), pipeline[1:]), warn)
	wantWarnings := slices.Sorted(slices.Values(warnings))
	for _, name := range databases {
		p := on(name, pipeline.Optimize())
		warnings = nil
		if got := piped(t, read(t, p[0], true, warn), p[1:], warn); got != want || want != refused && !slices.Equal(slices.Sorted(slices.Values(warnings)), wantWarnings) {
			t.Fatalf("%s\n%s%q\nwant:\n%s%q", p, got, warnings, want, wantWarnings)
		}
		var fused, stderr strings.Builder
		if err := runner.RunHere(t.Context(), p, runner.Output{Text: &fused}, &stderr); (err != nil) != (want == refused) || err == nil && fused.String() != want {
			t.Fatalf("in one process, %s: %v\n%s\nwant:\n%s", p, err, &fused, want)
		}
	}
}
