package phi

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// noteEvents takes a tick, by which a follower may tell that events have begun to feed a class.
func (o *reducer) noteEvents(tick *stream.Event) error {
	followed, err := header.Read[header.Class](tick, header.Followed)
	for name, told := range followed {
		if told.Events {
			o.classOf(stream.JoinKey(name, "")).hasEvents = true
		}
	}
	return err
}

// markEvents tells the stays that came with an event from one that was there before, in a class that events have fed.
// It refuses to count them if the changes do not show every event.
func markEvents(c *cursor, of *source, stays []reduction.Stay) error {
	stays[0].IsOld = stays[0].Value.Same(c.series[of.index].last)
	if of.missesEvents == "" || !slices.ContainsFunc(stays, func(s reduction.Stay) bool { return s.Kind != reduction.Missing }) {
		return nil
	}
	return fmt.Errorf("%s,%s may miss events of class %s, since one that repeats a value or is replaced in its instant leaves no sample; "+
		"for a level, use PAVG; for amounts, record a total with noam-ingest --add %[1]s or --count, and ask for its INC, or give each event an id of its own and use psi",
		of.Text, of.missesEvents, c.class.name)
}
