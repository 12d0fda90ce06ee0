// Package suggest finds the flags that fit some input, for a run without --id.
package suggest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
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
	// shortfall is why the newest version is only a part of its feed, and more are the flags that every offer needs.
	shortfall, more string
	// inherited has the fields that the records last collected took from their parents.
	inherited map[string]bool
}

// IDs returns the error for a missing --id, with flags to paste. mayBeLog tells that --events would go with the other flags.
func IDs(x *extract.Extractor, sources []source.Source, mayBeLog bool) error {
	s := study{Extractor: x, mayBeLog: mayBeLog, inherited: map[string]bool{}}
	if err := s.sample(sources); err != nil {
		return err
	}
	offers, studied := s.offers(), "this snapshot"
	if n := len(s.versions); n > 1 {
		studied = fmt.Sprintf("a sample of %d of the %d versions", n, len(sources))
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
		return fault.Usage("%s: --id must say what identifies a record, and nothing that looks like an id is unique here; repeat --id PATH for a compound id, add every record as new with --id @counter, or add --events @now if each tells of a change", s.name)
	}
	if s.byTime != "" {
		offers = append(offers, "A time is unique too; "+s.timeAdvice())
	}
	if s.shortfall != "" {
		offers = append(offers, "This is only a part of the feed: "+s.shortfall+". With --upsert nothing is ever deleted; in its place, deltapipe poll fetches every page with --next, --page or --offset")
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
	if err == nil && (len(documents) == 0 || s.Records != "" || !extract.IsPages(documents[0].Value)) {
		_, err = s.collect(s.Extractor, documents)
	}
	return documents, err
}

// collect returns the records that x finds in a version. Of an object keyed by id, it returns only the ids.
func (s *study) collect(x *extract.Extractor, documents []jsondoc.Document) (records [][]byte, err error) {
	keyed := slices.Contains(x.IDs, extract.FieldID)
	for _, document := range documents {
		parents := parents{names: s.inherited}
		err = cmp.Or(err, x.Find(document, func(at extract.Place, v []byte) {
			if keyed {
				v = []byte(at.Step.Field)
			} else {
				v = parents.addTo(document.Value, at, v)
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
	clear(s.inherited)
	for _, documents := range s.versions {
		x, err := extract.New(options, fault.Quiet)
		if err != nil {
			return nil
		}
		records, err := s.collect(x, documents)
		if err != nil {
			return nil
		}
		s.HasArrayRows, s.more = s.HasArrayRows || x.HasArrayRows, ""
		if shortfall := x.Shortfall(slices.Values(records)); shortfall != "" && !s.cut {
			s.shortfall, s.more = shortfall, " --upsert"
		}
		if n := len(records); n > 1 && s.WithoutTotal(records[n-1]) != "" {
			s.more, records = s.more+" "+s.WithoutTotal(records[n-1]), records[:n-1]
		}
		if len(records) > 0 {
			versions = append(versions, records)
		}
	}
	return versions
}
