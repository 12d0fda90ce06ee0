package tau

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// withEvents tells a begin line which classes events have fed, and at which paths the window shows each event.
func (s *stored) withEvents(begin *stream.Event, w Window) *stream.Event {
	classes := slices.DeleteFunc(s.wanted(), func(class string) bool { return !s.view.Class(class).HasEvents() })
	begin = operator.WithList(begin, header.Events, classes)
	if s.query.Follow && len(classes) > 0 { // any event to come may be a repeat
		return operator.WithList(begin, header.Unrepeated, []string{header.AsFollowed})
	}
	return operator.WithList(begin, header.Unrepeated, s.unrepeated(w.From, w.To, classes...))
}

func (s *stored) hasUntoldEvents(class string) bool {
	return s.view.Class(class).HasEvents() && !s.declared[class].Events
}

// unrepeated returns the paths that show each event of some classes, from one time up to another.
// It has no list or object, which a later operator may take apart.
func (s *stored) unrepeated(from, to stream.Time, classes ...string) []string {
	var metas []*ledger.Meta
	for _, class := range classes {
		metas = append(metas, &s.view.Class(class).Meta)
	}
	shown := ledger.Innermost(metas...)
	for _, meta := range metas {
		repeats := meta.CopyRepeats()
		shown = slices.DeleteFunc(shown, func(name string) bool {
			path, err := stream.ParsePath(name)
			return err != nil || repeats.Hide(path, from, to)
		})
	}
	return shown
}
