package load

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A journal keeps the lines of one transaction, and what they changed in the
// appender, so that the transaction can be repeated. A nil journal keeps nothing.
type journal struct {
	lines spool.Spool
	line  []byte

	theirs     map[string]earlier
	checkpoint checkpoint
	latest     []string
	latestTime stream.Time
}

type earlier struct {
	record     *record.Record
	introduced bool
}

func (a *appender) newJournal() *journal {
	return &journal{theirs: map[string]earlier{}, checkpoint: a.checkpoint.clone(), latest: slices.Clone(a.latest), latestTime: a.latestTime}
}

// add comes before the appender takes a line.
func (j *journal) add(a *appender, e *stream.Event) (err error) {
	if j == nil {
		return nil
	}
	if _, noted := j.theirs[e.Key]; !noted && e.Op.HasKey() {
		theirs, introduced := a.theirs[e.Key]
		j.theirs[e.Key] = earlier{copyOf(theirs), introduced}
	}
	if j.line, err = stream.AppendLine(j.line[:0], e.Verbatim()); err == nil {
		_, err = j.lines.Write(j.line)
	}
	return err
}

func copyOf(r *record.Record) *record.Record {
	if r == nil {
		return nil
	}
	copied := &record.Record{Key: r.Key}
	copied.Replace(r.Attrs())
	return copied
}

// replay sets the appender back to the start of the transaction, and gives it the lines again.
func (j *journal) replay(a *appender) error {
	if j == nil {
		return nil
	}
	a.latest, a.latestTime = slices.Clone(j.latest), j.latestTime
	a.checkpoint = j.checkpoint.clone()
	for key, before := range j.theirs {
		a.theirs[key] = copyOf(before.record)
		if !before.introduced {
			delete(a.theirs, key)
		}
	}
	var decoder stream.Decoder
	for line, err := range j.lines.Lines() {
		if err != nil {
			return err
		}
		e, err := decoder.Decode(line)
		if err == nil {
			err = a.take(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
