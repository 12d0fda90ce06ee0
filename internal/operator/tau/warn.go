package tau

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// checkClasses doubts each class that the database lacks. A followed one may be yet to come.
func (s *stored) checkClasses() error {
	known := s.view.Classes()
	for _, feed := range s.view.Feeds() { // a shard may have none of a class's records
		known = append(known, feed.Classes...)
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	for _, class := range s.query.Classes {
		if classglob.MatchAny(class, known) {
			s.warn.Clear(fault.NoClass, class)
			continue
		}
		nearest := fault.Suggest(class, known)
		text := "there is no class " + class + cmp.Or(nearest, "; the classes are: "+strings.Join(known, ", "))
		if err := s.warn.Doubt(fault.NoClass, class, text, !s.query.Follow || nearest != ""); err != nil {
			return err
		}
	}
	return nil
}

// optionalNames returns the fields that the wanted classes have only at times.
func (s *stored) optionalNames() (names []string) {
	for _, class := range s.wanted() {
		info := s.view.Class(class)
		names = slices.Concat(names, info.Names.Sometimes, info.Nested.Sometimes)
	}
	return names
}

// warnOfWindow tells what a window holds, or leaves out, that its user may not expect.
func (s *stored) warnOfWindow(w Window) (err error) {
	q := s.query
	if q.From != nil || q.At != nil {
		s.holes.WarnOutside(s.view, s.wanted(), w.Begin, w.To-1)
	}
	for _, class := range s.wanted() {
		info := s.view.Class(class)
		if q.isFromStart() && info.Pruned == nil && info.First < w.Begin {
			s.warn.Printf("the window starts at %s, where another class was pruned; --class %s reads that class from its start", clock.Format(w.Begin, q.Zone), class)
		}
		s.holes.warnOfDamage(class, info, w.Begin, w.End)
		switch {
		case q.At != nil:
			err = s.holes.Warn(s.view, class, *q.At)
		case q.To == nil && (q.FromNow || info.Polls.Current): // the window stops at the last poll, which would hide a job that has died since
			err = s.holes.Warn(s.view, class, q.Now)
		default:
			err = s.holes.warnOfUnobserved(s.view, class, w.Begin, max(w.Begin, w.To-1))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// WithoutEchoes drops the warning of a missing key once another has said that the time is before the history.
func WithoutEchoes(warn fault.Warn) fault.Warn {
	explained := false
	return func(w fault.Warning) {
		if w.Code != fault.NoKey || !explained {
			warn(w)
		}
		explained = explained || w.Code == fault.Outside && w.Subject == beforeHistory
	}
}
