package classlog

import (
	"bytes"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

// An Appender adds lines to a class's open segment, and seals that when it is told to.
type Appender struct {
	*manifest.Class
	Name  string
	Files vfs.FS

	pending  []byte // the end of the open segment, not yet written
	midway   bool   // the last line did not end its instant
	unsynced bool
	added    bool // a file was, since the last Sync
	started  bool // the open segment was, since the last Sync, so no reader knows of it
	// prepared, if set, has all of the open segment.
	prepared *segment.Sealer
}

// Log reads what has been sealed or synced.
func (a *Appender) Log() Log { return Log{a.Class, a.Name, a.Files} }

// Start opens the next segment with a checkpoint of state. revision is the commit that rewrites it, if one does.
func (a *Appender) Start(t stream.Time, state *ledger.Class, revision int64) error {
	a.Open = &segment.Info{Number: a.Next, Begin: t, Checkpoint: -1, Revision: revision}
	a.started = true
	err := state.Checkpoint(t, a)
	a.Open.Checkpoint, a.midway = a.Open.Length, false
	return err
}

// Write adds a line to the open segment.
func (a *Appender) Write(e *stream.Event) (err error) {
	from := len(a.pending)
	if a.pending, err = stream.AppendLine(a.pending, e); err != nil {
		return err
	}
	a.Open.Extend(a.pending[from:])
	a.Open.Last, a.midway, a.prepared = e.Time, e.Op != stream.Tick, nil
	if len(a.pending) < 256<<10 {
		return nil
	}
	return a.flush()
}

// WriteText adds whole lines as they were stored elsewhere, of which none is later than last.
func (a *Appender) WriteText(text []byte, last stream.Time) error {
	for line := range bytes.Lines(text) {
		a.Open.Extend(line)
	}
	a.pending, a.Open.Last, a.prepared = append(a.pending, text...), last, nil
	return a.flush()
}

// CanSealBefore reports whether a line starts an instant. No instant spans two segments, so that each can be read alone.
func (a *Appender) CanSealBefore(e *stream.Event) bool { return !a.midway || e.Time > a.Open.Last }

// HasWritten reports whether there is a line that is not synced.
func (a *Appender) HasWritten() bool { return a.unsynced || len(a.pending) > 0 }

// addFile comes before a file is made.
func (a *Appender) addFile() error {
	if a.added {
		return nil
	}
	a.added = true
	return a.Files.Mkdir(a.Dir)
}

func (a *Appender) flush() error {
	if len(a.pending) == 0 {
		return nil
	}
	if a.started {
		if err := a.addFile(); err != nil {
			return err
		}
	}
	err := a.Files.WriteAt(a.SegmentFile(a.Next), a.Open.Length-int64(len(a.pending)), a.pending)
	a.pending, a.unsynced = a.pending[:0], true
	return err
}

// ReplayToSeal gives take the lines of the open segment, and encodes them meanwhile for a Seal that is to follow. It writes nothing.
func (a *Appender) ReplayToSeal(take func(*stream.Event)) error {
	sealer := a.newSealer(*a.Open)
	err := a.Log().With(a.Next, func(source *segment.Reader) error { return sealer.AppendAndReplay(source, take) })
	if err == nil {
		a.prepared = sealer
	}
	return err
}

// Seal turns the open segment into a sealed one.
func (a *Appender) Seal() error {
	if err := a.flush(); err != nil {
		return err
	}
	open, sealer := a.SegmentFile(a.Next), a.prepared
	if sealer == nil {
		sealer = a.newSealer(*a.Open)
		if err := a.Log().With(a.Next, sealer.Append); err != nil {
			return err
		}
	}
	if err := a.addSealed(sealer, *a.Open); err != nil {
		return err
	}
	if a.started {
		_ = a.Files.Remove(open) // or else the commit does
	}
	a.Open, a.unsynced, a.started, a.prepared = nil, false, false, nil
	return nil
}

// newSealer starts the next segment as a sealed file, with the Begin and the Revision of info.
func (a *Appender) newSealer(info segment.Info) *segment.Sealer {
	info.Number = a.Next
	return segment.NewSealer(a.Files, a.File(info.Name(segment.Columns)), a.Name, info)
}

// addSealed writes and lists what newSealer has started.
func (a *Appender) addSealed(sealer *segment.Sealer, info segment.Info) error {
	if err := a.addFile(); err != nil {
		return err
	}
	size, err := sealer.Finish(info.Last)
	if err == nil {
		a.list(manifest.List(segment.Columns, size, info.Begin, info.Last))
	}
	return err
}

func (a *Appender) list(sealed manifest.Listed) {
	a.Sealed = append(a.Sealed, sealed)
	a.Next++
}

// SaveNotes stores the JSON of ledger.Notes.
func (a *Appender) SaveNotes(data []byte, commit int64) error {
	if err := a.addFile(); err != nil {
		return err
	}
	a.Notes = &manifest.Notes{File: manifest.NotesFiles.Name(commit), CRC: segment.Checksum(data)}
	return vfs.WriteSynced(a.Files, a.File(a.Notes.File), 0, data)
}

// Sync makes durable all that the manifest of a commit is about to name.
func (a *Appender) Sync(commit int64) error {
	if err := a.flush(); err != nil {
		return err
	}
	var names []string
	if a.unsynced {
		names = append(names, a.SegmentFile(a.Next))
	}
	if a.added {
		names = append(names, a.Dir, ".")
	}
	for _, name := range names {
		if err := a.Files.Sync(name); err != nil {
			return err
		}
	}
	a.unsynced, a.added, a.started, a.Changed = false, false, false, commit
	a.prepared = nil // the next transaction has other Files
	return nil
}
