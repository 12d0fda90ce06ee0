// Package suggest finds the flags that fit some input, for a run without --id.
package suggest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// These bound what is studied of each version.
const (
	mostStudied      = 200_000
	mostStudiedBytes = 64 << 20
)

// A study looks for the flags that fit a few versions of the input.
type study struct {
	*extract.Extractor
	versions [][]jsondoc.Document // the oldest first
	name     string               // of the newest
	cut      bool                 // not all records were studied
	mayBeLog bool                 // --events would go with the other flags
	// byTime has the flags for an id that is only a time, where nothing better was offered before it.
	byTime string
}

// IDs returns the error for a missing --id, with flags to paste. mayBeLog tells that --events would go with the other flags.
func IDs(x *extract.Extractor, sources []source.Source, mayBeLog bool) error {
	s := study{Extractor: x, mayBeLog: mayBeLog}
	if err := s.sample(sources); err != nil {
		return err
	}
	offers, studied := s.offers(), "this snapshot"
	if n := len(s.versions); n > 1 {
		studied = fmt.Sprintf("%d of the %d versions", n, len(sources))
		if n == len(sources) {
			studied = fmt.Sprintf("all %d versions", n)
		}
		if s.byTime == "" && !slices.ContainsFunc(offers, func(line string) bool { return !strings.Contains(line, extract.SingleID) }) {
			s.versions = s.versions[n-1:]
			if newest := s.offers(); len(newest) > len(offers) {
				offers, studied = newest, "this version, but not all earlier ones"
			}
		}
	}
	if s.cut {
		studied = "the start of " + studied
	}
	if len(offers) == 0 && s.byTime != "" {
		return fault.Usage("%s: --id must say what identifies a record, and only a time is unique here; %s", s.name, s.timeAdvice())
	}
	if len(offers) == 0 && len(x.Events) > 0 {
		return fault.Usage("%s: --id must say what each event is about; give the path of that, or --id @single if all are about one thing", s.name)
	}
	if len(offers) == 0 {
		return fault.Usage("%s: --id must say what identifies a record, and nothing that looks like an id is unique here; repeat --id PATH for a compound id, or add every record as new with --id @counter", s.name)
	}
	if s.byTime != "" {
		offers = append(offers, "A time is unique too; "+s.timeAdvice())
	}
	if s.HasArrayRows && !strings.Contains(strings.Join(offers, ""), " column") {
		offers = append(offers, "If the first row is no header, name the id by its position, as in --id column1")
	}
	return fault.Usage("%s: --id must say what identifies a record; these fit %s:\n%s", s.name, studied, strings.Join(offers, "\n"))
}

func (s *study) timeAdvice() string {
	return "that is no id if it changes with its record, but if each record is about its own time, as in a daily series, use " + s.byTime
}

// sample reads the first version, one in the middle and the last two. It passes over those that are bad.
func (s *study) sample(sources []source.Source) (failure error) {
	n := len(sources)
	for _, i := range slices.Compact([]int{0, (n - 1) / 2, max(n-2, 0), n - 1}) {
		if documents, err := s.load(sources[i]); err != nil {
			failure = cmp.Or(failure, fmt.Errorf("%s: %w", sources[i].Name, err))
		} else {
			s.versions, s.name = append(s.versions, documents), sources[i].Name
		}
	}
	if len(s.versions) > 0 {
		return nil
	}
	return failure
}

func (s *study) load(o source.Source) (documents []jsondoc.Document, err error) {
	size := 0
	_, err = s.Documents(o, func(document jsondoc.Document) error {
		if len(documents) == mostStudied || size > mostStudiedBytes {
			return extract.ErrEnough
		}
		documents, size = append(documents, document), size+len(document.Value)
		return nil
	})
	if errors.Is(err, extract.ErrEnough) {
		s.cut, err = true, nil
	}
	if err == nil {
		_, err = s.collect(s.Extractor, documents)
	}
	return documents, err
}

// collect returns the records that x finds in a version. Of an object keyed by id, it returns only the ids.
func (s *study) collect(x *extract.Extractor, documents []jsondoc.Document) (records [][]byte, err error) {
	keyed := slices.Contains(x.IDs, extract.FieldID)
	for _, document := range documents {
		err = cmp.Or(err, x.Find(document, func(at extract.Place, v []byte) {
			if keyed {
				v = []byte(at.Step.Field)
			}
			if len(records) < mostStudied {
				records = append(records, v)
			} else {
				s.cut = true
			}
		}))
	}
	return records, err
}

// recordsAt returns the records of each version that has some, or nil if the flags would fail on one.
func (s *study) recordsAt(path string, ids ...string) (versions [][][]byte) {
	options := s.Options
	options.Records, options.IDs = path, ids
	x, err := extract.New(options, fault.Quiet)
	if err != nil {
		return nil
	}
	for _, documents := range s.versions {
		records, err := s.collect(x, documents)
		if err != nil {
			return nil
		}
		if len(records) > 0 {
			versions = append(versions, records)
		}
	}
	s.HasArrayRows = s.HasArrayRows || x.HasArrayRows
	return versions
}

func offer(flags, note string) string { return fmt.Sprintf("  %-44s  # %s", flags, note) }

func (s *study) offers() (lines []string) {
	const mostPlaces = 5
	given := s.recordsAt(s.Records)
	if len(given) == 0 || slices.ContainsFunc(given, func(records [][]byte) bool { return len(records) > 1 }) {
		return s.offerPaths("", given)
	}
	for _, p := range s.places(mostPlaces) {
		path, flags := p.Pattern.String(), ""
		if path != s.Records {
			flags = "--records " + shell.Quote(path) + " "
		}
		if p.Keyed {
			lines = append(lines, offerKeys(flags, s.recordsAt(path, extract.FieldID))...)
		} else if flags != "" {
			lines = append(lines, s.offerPaths(flags, s.recordsAt(path))...)
		}
	}
	whole := offer("--id "+extract.SingleID, "the whole object as one record")
	newest := s.versions[len(s.versions)-1]
	switch {
	case len(lines) > 0:
		return append(lines, whole)
	case len(newest) > 0 && value.KindOf(newest[0].Value) == value.Array: // a list of one record can grow
		return append(s.offerPaths("", given), whole)
	}
	return append([]string{whole}, s.offerPaths("", given)...)
}

// places returns the likeliest places in the newest version, within --records if that is given.
func (s *study) places(most int) []extract.List {
	documents := s.versions[len(s.versions)-1]
	if len(documents) == 0 {
		return nil
	}
	within, _ := stream.ParsePattern(s.Records)
	places := slices.DeleteFunc(extract.Lists(documents[0].Value), func(l extract.List) bool { return !l.Pattern.HasPrefix(within) })
	return places[:min(len(places), most)]
}

func offerKeys(flags string, versions [][][]byte) []string {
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
	return []string{offer(flags+"--id "+extract.FieldID, "an object keyed by id, with "+fault.Count(len(versions[len(versions)-1]), "record"))}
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
		lines = append(lines, offer(flags+idFlags(c.Paths), note))
	}
	if len(lines) == 0 && s.byTime == "" && flags != "" && !strings.Contains(flags, "[*]") {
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
