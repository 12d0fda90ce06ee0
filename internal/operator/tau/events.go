package tau

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// withEvents tells a begin line which classes events have fed, and at which paths the window shows each event.
func (s *stored) withEvents(begin *stream.Event, w Window) *stream.Event {
	classes := slices.DeleteFunc(s.wanted(), func(class string) bool { return s.view.Class(class).Events.AtLast == 0 })
	begin = operator.WithList(begin, operator.EventsField, classes)
	if s.query.Follow { // any event to come may be a repeat
		return begin
	}
	var names []string
	for _, class := range classes {
		info := s.view.Class(class)
		names = slices.Concat(names, info.Names.All(), info.Nested.All())
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	shown := slices.DeleteFunc(slices.Clone(names), func(name string) bool { // a later operator may take a list or an object apart
		return slices.ContainsFunc(names, func(inner string) bool { return inner != name && record.Covers(name, inner) })
	})
	for _, class := range classes {
		info := s.view.Class(class)
		repeats := info.CopyRepeats()
		shown = slices.DeleteFunc(shown, func(name string) bool {
			path, err := stream.ParsePath(name)
			return err != nil || repeats.Hide(path, w.From, w.To)
		})
	}
	return operator.WithList(begin, operator.UnrepeatedField, shown)
}
