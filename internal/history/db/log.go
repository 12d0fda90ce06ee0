package db

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// A classLog appends one class's lines to its open segment, and seals that when it is full.
type classLog struct {
	writer *Writer
	info   *ClassInfo
	class  *ledger.Class
	// excerpt is set if the class has only some of its records, and so cannot give a checkpoint.
	excerpt bool

	pending  []byte // the end of the open segment, not yet written
	ticked   bool   // the last line ended an instant
	notes    []byte // as stored
	used     bool   // in this transaction
	unsynced bool
	// reshaped is set once this transaction adds or retires a file.
	reshaped  bool
	committed string // the name of the open segment that readers know
}

// checkpointRatio is how many times its checkpoint's size a segment's deltas
// reach before it is sealed. It bounds the share of checkpoints on disk, and
// the text that a poll must replay.
const checkpointRatio = 4

// longReplay is enough deltas to slow a poll down. From that size on, a segment of columns is full
// as soon as its deltas are as long as its checkpoint, since columns store a checkpoint in little room.
const longReplay = 64 << 20

func (w *Writer) load(name string, scan *Scan) (*classLog, error) {
	if w.manifest.Classes[name] == nil {
		w.manifest.Classes[name] = w.manifest.newClass(name)
	}
	log := &classLog{writer: w, info: w.manifest.Classes[name], ticked: true, excerpt: scan.Key != nil}
	log.committed = log.info.openName()
	var err error
	if log.class, err = ledger.NewClass(name, &log.info.Meta, log); err != nil || !log.info.Started {
		return log, err
	}
	if _, err := w.view().replay(name, stream.MaxTime+1, scan, log.class.Replay); err != nil {
		return nil, err
	}
	return log, log.loadNotes()
}

func (l *classLog) dir() string { return filepath.Join(l.writer.dir, l.info.Dir) }

func (l *classLog) openPath() string { return filepath.Join(l.dir(), l.info.Open.name(openSuffix)) }

// Write takes a delta or tick that the class has not yet applied.
func (l *classLog) Write(e *stream.Event) error {
	l.noteSnapshot(e)
	if err := l.makeRoom(e); err != nil {
		return l.writer.explain(err)
	}
	if n := len(l.info.Gaps); n > 0 && l.info.Gaps[n-1].To == stream.MaxTime {
		l.info.Gaps[n-1].To = e.Time
	}
	l.info.Open.Last, l.ticked = e.Time, e.Op == stream.Tick
	return l.append(e)
}

// noteSnapshot lets a large first instant count as the checkpoint that the first segment lacks.
// Otherwise the second poll would seal it, only to write every record again.
func (l *classLog) noteSnapshot(next *stream.Event) {
	open, format := l.info.Open, l.writer.manifest.Format
	if open != nil && open.Last == open.Begin && (next.Op == stream.Tick || next.Time > open.Last) &&
		open.Number == 1 && open.Snapshot == 0 && format == ColumnFormat && open.Length >= format.sealAfter() {
		open.Snapshot = open.Length
	}
}

func (w *Writer) isFull(open *segment) bool {
	start := max(open.Checkpoint, open.Snapshot)
	due := checkpointRatio * start
	if w.manifest.Format == ColumnFormat {
		due = min(due, max(longReplay, start))
	}
	return open.Length-start >= max(cmp.Or(w.options.SealAfter, w.manifest.Format.sealAfter()), due)
}

// makeRoom seals only between instants, so that each file can be read alone.
func (l *classLog) makeRoom(next *stream.Event) error {
	if open := l.info.Open; open != nil && (l.ticked || next.Time > open.Last) && l.writer.isFull(open) {
		if l.excerpt {
			return errExcerpt
		}
		if err := l.seal(); err != nil {
			return err
		}
	}
	if l.info.Open != nil {
		return nil
	}
	if err := l.reshape(); err != nil {
		return err
	}
	begin := next.Time
	if l.info.Started {
		begin = l.info.Clock
	}
	l.info.Open = &segment{Number: l.info.Next, Begin: begin, Checkpoint: -1}
	err := l.class.Checkpoint(begin, stream.SinkFunc(l.append))
	l.info.Open.Checkpoint = l.info.Open.Length
	return err
}

// reshape comes before a transaction adds a file.
func (l *classLog) reshape() error {
	if l.reshaped {
		return nil
	}
	l.reshaped = true
	return l.writer.disk.Mkdir(l.dir())
}

func (l *classLog) append(e *stream.Event) error {
	from := len(l.pending)
	var err error
	if l.pending, err = stream.AppendLine(l.pending, e); err != nil {
		return err
	}
	return l.account(l.pending[from:])
}

// appendLines takes lines as they were stored elsewhere.
func (l *classLog) appendLines(text []byte) error {
	for line := range bytes.Lines(text) {
		l.pending = append(l.pending, line...)
		if err := l.account(line); err != nil {
			return err
		}
	}
	return nil
}

// account adds the last pending line to the open segment.
func (l *classLog) account(line []byte) error {
	open := l.info.Open
	// Small blocks lose little to damage, and growing ones keep the manifest short.
	if n := len(open.Blocks); n == 0 || open.Length == open.Checkpoint || open.Blocks[n-1].Text >= max(64<<10, open.Length/32) {
		open.Blocks = append(open.Blocks, block{})
	}
	last := &open.Blocks[len(open.Blocks)-1]
	last.Text, last.CRC = last.Text+int64(len(line)), crc32.Update(last.CRC, castagnoli, line)
	if open.Length += int64(len(line)); len(l.pending) >= 256<<10 {
		return l.writer.explain(l.flush())
	}
	return nil
}

func (l *classLog) flush() error {
	if len(l.pending) == 0 {
		return nil
	}
	l.unsynced = true
	err := l.writer.disk.WriteAt(l.openPath(), l.info.Open.Length-int64(len(l.pending)), l.pending)
	l.pending = l.pending[:0]
	return err
}

func (l *classLog) seal() error {
	if err := l.reshape(); err != nil {
		return err
	}
	if err := l.flush(); err != nil {
		return err
	}
	source, err := l.writer.view().open(l.class.Name, l.info.Next)
	if err != nil {
		return err
	}
	defer source.close()
	format := l.writer.manifest.Format
	out := newSealer(l.writer.disk, format, filepath.Join(l.dir(), source.name(format.suffix())), l.class.Name, source.Number, source.Begin)
	if err := out.copy(source); err != nil {
		return err
	}
	if source.name(openSuffix) != l.committed { // no reader knows of it
		if err := l.writer.disk.Remove(l.openPath()); err != nil {
			return err
		}
	}
	l.info.Open, l.info.Next, l.unsynced = nil, l.info.Next+1, false
	return nil
}

// sync makes all that the manifest is about to name durable.
func (l *classLog) sync() error {
	if err := l.class.Settle(); err != nil {
		return err
	}
	if err := l.flush(); err != nil {
		return err
	}
	if err := l.saveNotes(); err != nil {
		return err
	}
	var paths []string
	if l.unsynced {
		paths = append(paths, l.openPath())
	}
	if l.reshaped {
		paths = append(paths, l.dir(), l.writer.dir)
	}
	for _, path := range paths {
		if err := l.writer.disk.Sync(path); err != nil {
			return err
		}
	}
	l.unsynced, l.info.Changed = false, l.writer.manifest.Commits
	return nil
}

func (info *ClassInfo) openName() string {
	if info.Open == nil {
		return ""
	}
	return info.Open.name(openSuffix)
}

// isAsLeft reports whether the open segment still ends where this writer's last commit did.
func (l *classLog) isAsLeft() bool {
	if l.info.Open == nil || l.writer.stage != nil {
		return true
	}
	stat, err := os.Stat(l.openPath())
	return err == nil && stat.Size() == l.info.Open.Length
}
