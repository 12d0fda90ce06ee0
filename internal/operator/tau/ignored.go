package tau

import (
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/stream"
)

// declareIgnored tells begin which paths the chosen classes do not store, so that a store keeps its own values there.
func (s *stored) declareIgnored(begin *stream.Event) error {
	ignored := map[string][]string{}
	for _, class := range s.wanted() {
		if paths := s.view.Class(class).Settings[ledger.IgnoreSetting]; len(paths) > 0 {
			ignored[class] = paths
		}
	}
	return header.Add(begin, header.Ignored, ignored)
}
