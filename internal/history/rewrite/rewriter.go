// Package rewrite changes the past of a class: it prunes, erases, and inserts late snapshots.
// Each is a transaction of a db.Writer, which builds the new log as a classlog.Revision.
package rewrite

import (
	"errors"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// A rewriter is a revision that changes answers. It rewrites some segments line by line, and keeps the others.
type rewriter struct {
	*classlog.Revision
	tx *db.Tx
	// present is the class as it is now, and state as the new lines have it so far.
	present, state *ledger.Class
	// splits lets a segment that has grown far too long become several.
	splits bool
}

func newRewriter(tx *db.Tx, class string) (r *rewriter, err error) {
	r = &rewriter{tx: tx}
	if r.present, err = tx.Class(class); err != nil {
		return nil, err
	}
	old := tx.View.Log(class)
	if r.Revision, err = classlog.Revise(tx.Files, old, old.Oldest, tx.Number()); err != nil {
		return nil, err
	}
	// Where the newest segment stays, its versions go on from where they are, and must not reach the new ones.
	r.Revised.Versions = max(r.present.HighestVersion(), old.Revised.Versions) + manifest.LostVersions
	r.Revised.Continues = ""
	return r, nil
}

// enter starts to rewrite a segment from its checkpoint, of which filter returns each line as it is to be, or nil.
// The records get versions that none has had, since the deltas that count them up are about to change.
func (r *rewriter) enter(source *lines, begin stream.Time, filter func(*stream.Event) (*stream.Event, error)) (err error) {
	if err := r.KeepUntil(source.Number); err != nil {
		return err
	}
	if r.state, err = ledger.NewClass(r.Name, &ledger.Meta{Rules: r.present.Meta.Rules}, r); err != nil {
		return err
	}
	inCheckpoint := func(_ stream.Time, op stream.Op) bool { return op == stream.Begin || op == stream.State }
	err = source.eachWhile(inCheckpoint, func(e *stream.Event) (err error) {
		if e, err = filter(e); e != nil {
			r.state.Replay(e)
		}
		return err
	})
	if err != nil {
		return err
	}
	r.state.SkipVersions(max(1, r.Revised.Versions+1-r.state.HighestVersion()))
	return r.Restart(begin, r.state)
}

// Write takes a line that the new state has not yet applied. A segment may grow to
// twice the usual length, since dividing it gives each later one another number.
func (r *rewriter) Write(e *stream.Event) error {
	open := r.Open
	if r.splits && r.CanSealBefore(e) && -2*open.Room(r.tx.SealAfter()) >= open.Length-open.Checkpoint {
		if err := r.Seal(); err != nil {
			return err
		}
		if err := r.Restart(open.Last, r.state); err != nil {
			return err
		}
	}
	return r.Revision.Write(e)
}

// copyLine writes a line as it is.
func (r *rewriter) copyLine(e *stream.Event) error {
	if err := r.Write(e); err != nil {
		return err
	}
	r.state.Replay(e)
	return nil
}

// leave ends the segment that enter started.
func (r *rewriter) leave(source *lines) error {
	r.Open.Last, r.Revised.Versions = source.Last, r.state.HighestVersion()
	return r.Replaced(source.Number)
}

func (r *rewriter) finish() error {
	r.tx.View.Manifest.Revisions++
	return r.tx.Replace(r.Revision)
}

// lines reads the text of one segment in steps, and keeps no file open between blocks.
type lines struct {
	segment.Info
	log     classlog.Log
	blocks  []segment.Placed
	buffer  segment.Buffer
	text    []byte
	decoder stream.Decoder
}

func linesOf(log classlog.Log, number int) (l *lines, err error) {
	err = log.With(number, func(r *segment.Reader) error {
		l = &lines{Info: r.Info, log: log, blocks: r.Placed()}
		return nil
	})
	return l, err
}

// each takes the lines before a time.
func (l *lines) each(until stream.Time, take func(*stream.Event) error) error {
	return l.eachWhile(func(t stream.Time, _ stream.Op) bool { return t < until }, take)
}

func (l *lines) eachWhile(wanted func(stream.Time, stream.Op) bool, take func(*stream.Event) error) error {
	for {
		if err := l.fill(); err != nil || len(l.text) == 0 {
			return err
		}
		if t, op, _ := stream.Peek(l.text); !wanted(t, op) {
			return nil
		}
		e, rest, err := l.decoder.DecodeFirst(l.text)
		if err != nil {
			return fmt.Errorf("class %s holds a bad line: %w", l.log.Name, err)
		}
		l.text = rest
		if err := take(e); err != nil {
			return err
		}
	}
}

// fill reads the next block, once the last is used up.
func (l *lines) fill() error {
	if len(l.text) > 0 || len(l.blocks) == 0 || l.blocks[0].Offset >= l.Length {
		return nil
	}
	return l.log.With(l.Number, func(r *segment.Reader) (err error) {
		l.text, err = r.Read(l.blocks[0], &l.buffer)
		l.blocks = l.blocks[1:]
		return err
	})
}

func noClass(view *db.View, class string) error {
	return errors.New("there is no class " + class + fault.Suggest(class, view.Classes()))
}
