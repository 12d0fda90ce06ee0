package ingest

import (
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A journal is what an appender needs to make a transaction again that has lost a race.
type journal struct {
	writer *db.Writer
	lines  spool.Spool // since the last commit
	line   []byte

	// These are the appender's, as of the last commit. Of theirs, only the keys that have had a line since are here.
	theirs     map[string]*record.Record
	unknown    map[string]bool
	latest     []string
	latestTime stream.Time
}

// startJournal comes after each commit.
func (a *appender) startJournal() {
	if a.journal != nil {
		a.journal.lines.Close()
	}
	if writer := racer(a.book); writer != nil {
		a.journal = &journal{writer: writer, theirs: map[string]*record.Record{}, unknown: map[string]bool{}, latest: slices.Clone(a.latest), latestTime: a.latestTime}
	}
}

// takeOrRedo is take, with a journal if there is one.
func (a *appender) takeOrRedo(e *stream.Event) (err error) {
	j := a.journal
	if j == nil {
		return a.take(e)
	}
	if _, noted := j.theirs[e.Key]; !noted && e.Op.HasKey() {
		theirs, known := a.theirs[e.Key]
		if j.theirs[e.Key] = copyOf(theirs); !known {
			j.unknown[e.Key] = true
		}
	}
	if err := a.orRedo(func() error { return a.take(e) }); err != nil {
		return err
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

// orRedo takes a step. After a lost race it goes through the journal, and takes the step again.
func (a *appender) orRedo(step func() error) error {
	if a.journal == nil {
		return step()
	}
	lost := false
	return a.journal.writer.Retry(func() error {
		if lost {
			if err := a.redo(); err != nil {
				return err
			}
		}
		lost = true
		return step()
	})
}

func (a *appender) redo() error {
	j := a.journal
	a.open, a.latest, a.latestTime = false, slices.Clone(j.latest), j.latestTime
	clear(a.classes)
	for key, theirs := range j.theirs {
		a.theirs[key] = copyOf(theirs)
	}
	maps.DeleteFunc(a.theirs, func(key string, _ *record.Record) bool { return j.unknown[key] })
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
