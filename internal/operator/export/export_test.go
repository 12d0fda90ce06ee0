package export

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

var must = streamtest.Must

func filled(t streamtest.T, events []*stream.Event, rowsInGroup int) *Table {
	table, err := NewTable(nil, Parquet, fault.Quiet)
	must(t, err)
	table.groups.mostRows = rowsInGroup
	must(t, streamtest.Feed(t, flow.FromStream(table), events))
	return table
}

// versionsOf lists the rows of a history naively, as "from key to value", from its whole state at each time.
func versionsOf(events []*stream.Event) (rows []string) {
	var times []stream.Time
	for _, e := range events {
		times = append(times, e.Time)
	}
	times = slices.Compact(times)
	at := func(i int, key string) string {
		if record, live := streamtest.StateAt(events, times[i])[key]; live {
			return streamtest.Encode(record)
		}
		return ""
	}
	for i, from := range times {
		for _, key := range slices.Sorted(maps.Keys(streamtest.StateAt(events, from))) {
			if i > 0 && at(i-1, key) == at(i, key) {
				continue
			}
			to := lasting
			for later := len(times) - 1; later > i; later-- {
				if at(later, key) != at(i, key) {
					to = times[later]
				}
			}
			record := streamtest.StateAt(events, from)[key].(map[string]any)
			maps.DeleteFunc(record, func(_ string, v any) bool { return v == nil })
			rows = append(rows, fmt.Sprint(int64(from), key, int64(to), streamtest.Encode(record)))
		}
	}
	return rows
}

func TestRowsAreTheVersionsOfAnyHistory(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		events := streamtest.History(t, streamtest.Rules(t))
		table := filled(t, events, rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "rows in a group"))
		defer table.Close()
		var got []string
		columns, asItIs := table.columns(), func(_ *column, v value.Value) value.Value { return v }
		must(t, table.eachRow(context.Background(), columns, asItIs, func(from, to stream.Time, values []value.Value) error {
			record := map[string]any{}
			for i, v := range values[1:] {
				if v.Kind() != value.Absent {
					record[fieldName(columns[i].attr)] = streamtest.Decode(v.JSON())
				}
			}
			got = append(got, fmt.Sprint(int64(from), string(value.Text(values[0].JSON())), int64(to), streamtest.Encode(record)))
			return nil
		}))
		if want := versionsOf(events); !slices.Equal(got, want) {
			t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}

func TestAColumnGetsTheFirstTypeThatHoldsAllItsValues(t *testing.T) {
	for values, want := range map[string]columnType{
		`null`: textType, `"7" null`: textType, `true false`: booleanType,
		`9223372036854775807 -9223372036854775808 null`: integerType,
		`1 1.0`: doubleType, `0.1 1e300 9007199254740992`: doubleType, `0.30000000000000004`: doubleType,
		`9223372036854775808`: decimalType, `0.5 9007199254740993`: decimalType, `0.5 12345678901234567000`: decimalType,
		`0.12345678901234567890123456789012345678`: decimalType, `1 0.12345678901234567890123456789012345678`: jsonType,
		`1e400`: jsonType, `0.12345678901234567890123456789012345 1 1000`: jsonType, `1 2.0`: doubleType,
		`1e99999999999999999999`: jsonType, `1e300 9007199254740993`: jsonType,
		`7 "7" 7`: jsonType, `0 true`: jsonType, `[]`: jsonType, `{}`: jsonType,
	} {
		var c content
		for v := range strings.FieldsSeq(values) {
			c.learn(value.Of([]byte(v)))
		}
		if got := c.columnType(); got != want {
			t.Errorf("%s: got type %d, want %d", values, got, want)
		}
	}
}

// history has a create for each of the given records' fields, a second apart.
func history(records ...[]stream.Attr) []*stream.Event {
	events := []*stream.Event{stream.NewBegin(0, "", false)}
	for i, attrs := range records {
		events = append(events, &stream.Event{Time: stream.Time(i) * stream.Second, Op: stream.Create, Key: "r:1", Set: attrs})
	}
	return append(events, &stream.Event{Time: stream.Time(len(records)) * stream.Second, Op: stream.End})
}

func TestLongTextMakesSmallerRowGroups(t *testing.T) {
	type version struct {
		Text string `parquet:"text,optional"`
	}
	var records [][]stream.Attr
	var want []version
	for i := range 300 {
		want = append(want, version{fmt.Sprint(i, strings.Repeat("x", 100_000))})
		records = append(records, []stream.Attr{{Name: "text", Value: []byte(`"` + want[i].Text + `"`)}})
	}
	table := filled(t, history(records...), 1000)
	defer table.Close()
	var out bytes.Buffer
	must(t, table.WriteParquet(t.Context(), &out))
	file, err := parquet.OpenFile(bytes.NewReader(out.Bytes()), int64(out.Len()))
	must(t, err)
	got, err := parquet.Read[version](bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil || len(file.RowGroups()) != 3 || !slices.Equal(got, want) {
		t.Errorf("got %d rows in %d groups, %v", len(got), len(file.RowGroups()), err)
	}
}

func TestTheWidthOfATableIsLimited(t *testing.T) {
	var attrs []stream.Attr
	for i := range rows.MostFields + 1 {
		attrs = append(attrs, stream.Attr{Name: fmt.Sprint("f", i), Value: []byte("1")})
	}
	table, err := NewTable(nil, Parquet, fault.Quiet)
	must(t, err)
	defer table.Close()
	if err := streamtest.Feed(t, flow.FromStream(table), history(attrs)); err == nil || !strings.Contains(err.Error(), "name the paths") {
		t.Errorf("one column too many gives %v", err)
	}
	widest := filled(t, history(attrs[1:]), 1000)
	defer widest.Close()
	var out bytes.Buffer
	must(t, widest.WriteCSV(t.Context(), &out, time.UTC, false))
	if lines, err := csv.NewReader(&out).ReadAll(); err != nil || len(lines) != 2 || len(lines[1]) != len(ownColumns)+rows.MostFields {
		t.Errorf("got %d rows, %v", len(lines), err)
	}
}

func TestAnInterruptedExportFails(t *testing.T) {
	table := filled(t, history(nil), 1000)
	defer table.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := table.WriteParquet(ctx, io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
