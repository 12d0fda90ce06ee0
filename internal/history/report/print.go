package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// Print writes s for a person to read.
func (s *Stat) Print(w io.Writer) error {
	out := bufio.NewWriter(w)
	line := func(label, format string, args ...any) {
		fmt.Fprintf(out, "  %-10s %s\n", label, fmt.Sprintf(format, args...))
	}
	totals := func(t Totals) {
		line("history", "%s to %s", t.First, t.Last)
		line("last poll", "%s", cmp.Or(t.LastPoll, "never"))
		line("records", "%d live, %s", t.Records, fault.Count(t.Deltas, "delta"))
		line("size", "%s on disk, %s ingested", size(t.BytesOnDisk), size(t.BytesIngested))
	}
	if len(s.Classes) != 1 {
		fmt.Fprintf(out, "%d classes\n", len(s.Classes))
	}
	if len(s.Classes) > 1 {
		totals(s.Totals)
	}
	for _, c := range s.Classes {
		fmt.Fprintf(out, "class %s\n", c.Class)
		totals(c.Totals)
		if c.Shard != "" {
			line("shard", "%s", c.Shard)
		}
		if len(c.Rules) > 0 {
			line("rules", "%s", strings.Join(c.Rules, "  "))
		}
		for _, name := range slices.Sorted(maps.Keys(c.Settings)) {
			line(name, "%s", strings.Join(c.Settings[name], "  "))
		}
		for _, gap := range c.Gaps {
			line("lost", "%s to %s", gap.From, gap.To)
		}
		label := "busiest"
		for _, busy := range c.Busiest[:min(5, len(c.Busiest))] {
			line(label, "%3d%% of updates  %s", 100*busy.Updates/c.Updates, cmp.Or(busy.Attribute, "(the whole record)"))
			label = ""
		}
	}
	for _, failure := range s.Failures {
		fmt.Fprintf(out, "feed %s\n", failure.Class)
		line("failing", "%v", failure)
	}
	return out.Flush()
}

// Table returns the figures of each class, also of one whose polls have all failed.
func (s *Stat) Table() Table {
	table := Table{Subject: "stat", Columns: []Column{
		{Name: "class"}, {Name: "first", IsTime: true}, {Name: "last", IsTime: true}, {Name: "last_poll", IsTime: true},
		{Name: "records"}, {Name: "deltas"}, {Name: "polls"}, {Name: "bytes_on_disk"}, {Name: "bytes_ingested"}, {Name: "failed_polls"},
	}}
	classes := slices.Clone(s.Classes)
	for _, class := range neverFed(s.Failures) {
		classes = append(classes, ClassStat{Class: class})
	}
	for _, c := range classes {
		table.Rows = append(table.Rows, []value.Value{
			Text(c.Class), Text(c.First), Text(c.Last), Text(c.LastPoll),
			value.Int(int64(c.Records)), value.Int(c.Deltas), value.Int(c.Polls), value.Int(c.BytesOnDisk), value.Int(c.BytesIngested),
			failedPolls(failuresOf(c.Class, s.Failures)),
		})
	}
	return table
}

func size(bytes int64) string {
	amount, unit := float64(bytes), "B"
	for _, larger := range []string{"kB", "MB", "GB", "TB"} {
		if amount >= 999.5 {
			amount, unit = amount/1000, larger
		}
	}
	return fmt.Sprintf("%.3g %s", amount, unit)
}
