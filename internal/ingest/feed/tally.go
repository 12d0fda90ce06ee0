package feed

import (
	"errors"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// A Tally counts the snapshots or events of a run.
type Tally struct{ Stored, Skipped int }

// Refuse skips bad input if that is allowed, and otherwise returns the error that ends the run.
func (f *Feed) Refuse(name string, err error) error {
	switch {
	case source.IsFatal(err):
		return err
	case !f.SkipBad || fault.Status(err) == fault.StatusUsage:
		return refusal{fmt.Errorf("%s: %w", name, err)}
	}
	f.Skipped++
	// The kinds keep a flood of one sort from hiding the first of another.
	kind := "skipped"
	if errors.Is(err, ledger.ErrBehind) {
		kind = "skipped for its age"
	} else if errors.As(err, new(*jsondoc.LineError)) {
		kind = "skipped for its syntax"
	}
	f.Warn(fault.Warning{Code: fault.Notice, Kind: kind, Text: fmt.Sprintf("skipped %s: %v", name, err)})
	return nil
}

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Finish takes the outcome of a run, and sums it up. A run that skipped everything fails if its feed has never had
// anything stored. The flags are then likely to be wrong, whereas a feed that has worked may have a bad day.
func (f *Feed) Finish(noun string, err error) error {
	switch {
	case errors.As(err, new(refusal)) && f.Stored > 0:
		return fmt.Errorf("%w\n(what came before it is stored; --skip-bad goes on past bad input)", err)
	case err != nil:
		return err
	case f.Stored == 0 && f.Skipped > 0:
		f.Warn.Printf("stored nothing, and skipped %s", fault.Count(f.Skipped, noun))
		if !f.Before.Started {
			return fmt.Errorf("all of the input was skipped, and nothing has ever been stored for %s; check the flags against the warnings above", f.Class)
		}
	case f.Skipped > 1:
		f.Warn.Printf("skipped %d of %s", f.Skipped, fault.Count(f.Skipped+f.Stored, noun))
	}
	return nil
}
