package suggest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

func offer(flags, note string) string { return fmt.Sprintf("  %-44s  # %s", flags, note) }

func (s *study) offers() (lines []string) {
	const mostPlaces, mostFields = 5, 10 // an object of more values than that, all alike, is hardly one record
	given, places := s.recordsAt(s.Records), s.places(mostPlaces)
	holder := s.holder()
	if !extract.IsPages(holder) && (len(given) == 0 || slices.ContainsFunc(given, func(records [][]byte) bool { return len(records) > 1 })) {
		return s.offerPaths("", given)
	}
	for _, p := range places {
		path, flags := p.Pattern.String(), ""
		isInside := path != strings.TrimSuffix(s.Records, "?")
		if isInside && strings.Contains(path, "[*].") && s.recordsAt(path) == nil { // some parents have no rows
			path += "?"
		}
		if isInside {
			flags = "--records " + shell.Quote(path) + " "
		}
		switch {
		case p.Shape > extract.Keyed && len(lines) > 0:
		case p.Shape == extract.Columns:
			lines = append(lines, s.offerColumns(p.Pattern)...)
		case p.Shape == extract.Keyed || p.Shape == extract.KeyedValues && (isInside || p.Count > mostFields):
			lines = append(lines, s.offerKeys(flags, s.recordsAt(path, extract.FieldID))...)
		case isInside:
			lines = append(lines, s.offerPaths(flags, s.recordsAt(path))...)
		}
	}
	if extract.IsPages(holder) {
		s.HasArrayRows = false
		return lines
	}
	s.more = ""
	whole := offer("--id "+extract.SingleID, "the whole object as one record")
	switch {
	case len(lines) > 0:
		return append(lines, whole)
	case value.KindOf(holder) == value.Array: // a list of one record can grow
		return append(s.offerPaths("", given), whole)
	}
	return append([]string{whole}, s.offerPaths("", given)...)
}

// holder returns what the newest version has at --records.
func (s *study) holder() []byte {
	within, _ := stream.ParsePattern(strings.TrimSuffix(s.Records, "?"))
	for _, document := range s.versions[len(s.versions)-1] {
		for _, v := range value.Find(document.Value, within) {
			return v
		}
	}
	return nil
}

// places returns the likeliest places in the newest version, within --records if that is given.
func (s *study) places(most int) []extract.List {
	documents := s.versions[len(s.versions)-1]
	if len(documents) == 0 {
		return nil
	}
	within, _ := stream.ParsePattern(strings.TrimSuffix(s.Records, "?"))
	places := slices.DeleteFunc(extract.Lists(documents[0].Value), func(l extract.List) bool { return !l.Pattern.HasPrefix(within) })
	return places[:min(len(places), most)]
}

func (s *study) offerKeys(flags string, versions [][][]byte) []string {
	for _, ids := range versions {
		seen := map[string]bool{"": true}
		for _, id := range ids {
			if seen[string(id)] {
				return nil
			}
			seen[string(id)] = true
		}
	}
	if len(versions) == 0 {
		return nil
	}
	return []string{offer(flags+"--id "+extract.FieldID+s.more, "an object keyed by id, with "+fault.Count(len(versions[len(versions)-1]), "record"))}
}

func (s *study) offerPaths(flags string, versions [][][]byte) (lines []string) {
	if len(versions) == 0 {
		return nil
	}
	var eventTime []stream.Path
	for _, text := range s.Events {
		selector, _ := record.ParseSelector(text) // the extractor has checked it
		eventTime = append(eventTime, selector.Paths()...)
	}
	newest := versions[len(versions)-1]
	count := fault.Count(len(newest), "record")
	for i, c := range findIDs(versions, eventTime) {
		if len(c.Paths)+len(s.Events) == 1 && s.inherited[c.Paths[0][0].Field] { // each parent has just one row so far
			continue
		}
		note := "unique in " + count
		switch last := len(c.Paths) - 1; {
		case len(s.Events) > 0:
			note = "unique at each time, in " + count
		case len(versions) > 1 && c.Recurs:
			note += ", and stable"
		case len(versions) > 1:
			note += ", but few recur in the next version"
		case i == 0 && c.IsLog && s.mayBeLog && (s.IsTable() || !c.HasGaps()):
			lines = append(lines, offer(flags+idFlags(c.Paths[:last])+" --events "+formatPath(c.Paths[last]), "each record is a reading at its own time"))
		}
		if len(lines) == 0 && c.HasTime && len(c.Paths) == 1 {
			s.byTime = cmp.Or(s.byTime, flags+idFlags(c.Paths))
			continue
		}
		lines = append(lines, offer(flags+idFlags(c.Paths)+s.more, note))
	}
	if len(lines) == 0 && s.byTime == "" && flags != "" && !strings.Contains(flags, "[*]") && !bytes.HasPrefix(newest[0], []byte(`{"value":`)) {
		return []string{offer(flags+"--id "+extract.CounterID, count+" with no id, each added as new")}
	}
	return lines
}

func idFlags(paths []stream.Path) string {
	flags := make([]string, len(paths))
	for i, path := range paths {
		flags[i] = "--id " + formatPath(path)
	}
	return cmp.Or(strings.Join(flags, " "), "--id "+extract.SingleID)
}

// formatPath writes a path for the shell. A column such as Province/State goes by its plain name, where that can mean nothing else.
func formatPath(path stream.Path) string {
	if name := path[0].Field; len(path) == 1 && name != "" && name == strings.TrimSpace(name) && !strings.ContainsAny(name, `@.[]"`) && !strings.ContainsFunc(name, unicode.IsControl) {
		return shell.Quote(name)
	}
	return shell.Quote(path.String())
}
