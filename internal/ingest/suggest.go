package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/ingest/identity"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/fault"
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
	*extractor
	versions [][]input.Document // the oldest first
	name     string             // of the newest
	cut      bool               // not all records were studied
	mayBeLog bool               // --events would go with the other flags
	// byTime has the flags for an id that is only a time, where nothing better was offered before it.
	byTime string
}

// suggestIDs returns the error for a missing --id, with flags to paste.
func (x *extractor) suggestIDs(origins []Origin) error {
	s := study{extractor: x, mayBeLog: len(origins) == 1 && origins[0].commit == nil && x.Time == nil && x.TimeFrom == "" && x.MaxDrop == nil && !x.isPartial()}
	if origins[0].commit != nil {
		if from, to := x.window(origins); from < to {
			origins = origins[from:to]
		}
	}
	if err := s.sample(origins); err != nil {
		return err
	}
	offers, studied := s.offers(), "this snapshot"
	if n := len(s.versions); n > 1 {
		studied = fmt.Sprintf("%d of the %d versions", n, len(origins))
		if n == len(origins) {
			studied = fmt.Sprintf("all %d versions", n)
		}
		if s.byTime == "" && !slices.ContainsFunc(offers, func(line string) bool { return !strings.Contains(line, singleID) }) {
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
	if len(offers) == 0 && x.Events != "" {
		return fault.Usage("%s: --id must say what each event is about; give the path of that, or --id @single if all are about one thing", s.name)
	}
	if len(offers) == 0 {
		return fault.Usage("%s: --id must say what identifies a record, and nothing that looks like an id is unique here; repeat --id PATH for a compound id, or add every record as new with --id @counter", s.name)
	}
	if s.byTime != "" {
		offers = append(offers, "A time is unique too; "+s.timeAdvice())
	}
	if s.inArrays && !strings.Contains(strings.Join(offers, ""), " column") {
		offers = append(offers, "If the first row is no header, name the id by its position, as in --id column1")
	}
	return fault.Usage("%s: --id must say what identifies a record; these fit %s:\n%s", s.name, studied, strings.Join(offers, "\n"))
}

func (s *study) timeAdvice() string {
	return "that is no id if it changes with its record, but if each record is about its own time, as in a daily series, use " + s.byTime
}

// sample reads the first version, one in the middle and the last two. It passes over those that are bad.
func (s *study) sample(origins []Origin) (failure error) {
	n := len(origins)
	for _, i := range slices.Compact([]int{0, (n - 1) / 2, max(n-2, 0), n - 1}) {
		if documents, err := s.load(origins[i]); err != nil {
			failure = cmp.Or(failure, fmt.Errorf("%s: %w", origins[i].Name, err))
		} else {
			s.versions, s.name = append(s.versions, documents), origins[i].Name
		}
	}
	if len(s.versions) > 0 {
		return nil
	}
	return failure
}

func (s *study) load(o Origin) (documents []input.Document, err error) {
	_, err = s.read(o, false, func(source *input.Source) error {
		for size := 0; ; {
			document, err := source.Next()
			switch {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return err
			case len(documents) == mostStudied || size > mostStudiedBytes:
				s.cut = true
				return nil
			}
			documents, size = append(documents, document), size+len(document.Value)
		}
	})
	if err == nil {
		_, err = s.collect(s.extractor, documents)
	}
	return documents, err
}

// collect returns the records that x finds in a version. Of an object keyed by id, it returns only the ids.
func (s *study) collect(x *extractor, documents []input.Document) (records [][]byte, err error) {
	keyed := slices.Contains(x.IDs, fieldID)
	for _, document := range documents {
		err = cmp.Or(err, x.find(document, func(f found) error {
			if keyed {
				f.value = []byte(f.step.Field)
			}
			if len(records) < mostStudied {
				records = append(records, f.value)
			} else {
				s.cut = true
			}
			return nil
		}))
	}
	return records, err
}

// recordsAt returns the records of each version that has some, or nil if the flags would fail on one.
func (s *study) recordsAt(path string, ids ...string) (versions [][][]byte) {
	options := *s.Options
	options.Records, options.IDs = path, ids
	x, err := newExtractor(&options)
	if err != nil {
		return nil
	}
	x.current = s.current
	for _, documents := range s.versions {
		records, err := s.collect(x, documents)
		if err != nil {
			return nil
		}
		if len(records) > 0 {
			versions = append(versions, records)
		}
	}
	s.inArrays = s.inArrays || x.inArrays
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
		path, flags := p.pattern.String(), ""
		if path != s.Records {
			flags = "--records " + shell.Quote(path) + " "
		}
		if p.keyed {
			lines = append(lines, offerKeys(flags, s.recordsAt(path, fieldID))...)
		} else if flags != "" {
			lines = append(lines, s.offerPaths(flags, s.recordsAt(path))...)
		}
	}
	whole := offer("--id "+singleID, "the whole object as one record")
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
func (s *study) places(most int) []place {
	documents := s.versions[len(s.versions)-1]
	if len(documents) == 0 {
		return nil
	}
	places := slices.DeleteFunc(placesIn(documents[0].Value), func(p place) bool {
		return s.records != nil && !slices.Equal(p.pattern[:min(len(p.pattern), len(s.records.Path()))], s.records.Path())
	})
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
	return []string{offer(flags+"--id "+fieldID, "an object keyed by id, with "+fault.Count(len(versions[len(versions)-1]), "record"))}
}

func (s *study) offerPaths(flags string, versions [][][]byte) (lines []string) {
	if len(versions) == 0 {
		return nil
	}
	var eventTime []stream.Path
	for _, selector := range s.eventTime() {
		eventTime = append(eventTime, selector.Paths()...)
	}
	newest := versions[len(versions)-1]
	count := fault.Count(len(newest), "record")
	for i, c := range identity.Find(versions, eventTime) {
		note := "unique in " + count
		switch last := len(c.Paths) - 1; {
		case s.Events != "":
			note = "unique at each time, in " + count
		case len(versions) > 1 && c.Recurs:
			note += ", and stable"
		case len(versions) > 1:
			note += ", but few recur in the next version"
		case i == 0 && c.IsLog && s.mayBeLog && (s.inTable || !c.HasGaps()):
			lines = append(lines, offer(flags+idFlags(c.Paths[:last])+" --events "+spell(c.Paths[last]), "each record is a reading at its own time"))
		}
		if len(lines) == 0 && c.HasTime && len(c.Paths) == 1 {
			s.byTime = cmp.Or(s.byTime, flags+idFlags(c.Paths))
			continue
		}
		lines = append(lines, offer(flags+idFlags(c.Paths), note))
	}
	if len(lines) == 0 && s.byTime == "" && flags != "" && !strings.Contains(flags, "[*]") {
		return []string{offer(flags+"--id "+counterID, count+" with no id, each added as new")}
	}
	return lines
}

func idFlags(paths []stream.Path) string {
	flags := make([]string, len(paths))
	for i, path := range paths {
		flags[i] = "--id " + spell(path)
	}
	return cmp.Or(strings.Join(flags, " "), "--id "+singleID)
}

// spell writes a path for the shell. A column such as Province/State goes by its plain name, where that can mean nothing else.
func spell(path stream.Path) string {
	if name := path[0].Field; len(path) == 1 && name != "" && name == strings.TrimSpace(name) && !strings.ContainsAny(name, `@.[]"`) && !strings.ContainsFunc(name, unicode.IsControl) {
		return shell.Quote(name)
	}
	return shell.Quote(path.String())
}
