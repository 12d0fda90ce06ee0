package store

import (
	"context"
	"errors"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/record"
)

// Watched is a Store that tells of each change. A position is text that only the driver reads.
type Watched interface {
	// Snapshot visits the blocks of some classes as of one moment, and returns the position after it.
	Snapshot(ctx context.Context, classes []string, visit func(*Block) error) (position string, err error)
	// Watch tells an observer of each change after a position, until ctx ends or something fails.
	Watch(ctx context.Context, classes []string, position string, to Observer) error
}

// ErrPositionLost is wrapped by a Watch that needs a new Snapshot.
var ErrPositionLost = errors.New("the changes cannot be followed from the last position")

// An Observer follows a Watched store.
type Observer interface {
	// Current returns a record as the changes so far have left it, or nil.
	Current(key string) *record.Record
	Changed(Observed) error
	// CaughtUp tells that there is no more for now. The position may be empty.
	CaughtUp(position string) error
}

// Observed is one change of one record.
type Observed struct {
	Key      string
	Record   *record.Record // nil if it is deleted
	Time     time.Time
	Position string
	// Together is set if the change was made in one transaction with the one before.
	Together bool
}
