// Package store says what the driver of a NoSQL store must do, and holds what
// the drivers share. A driver knows one store's layout and limits, and tries
// each request once.
//
// The rules are above the drivers: package replicate keeps a store in step with
// a stream, edit works on one record, and client outlasts transient faults.
package store

import (
	"context"
	"errors"

	"github.com/deltapipe/deltapipe/internal/model/record"
)

// A Store is one server's layout.
type Store interface {
	// Write makes each change atomically, and only if the store still has what the
	// change Compares. If not, the error is ErrCollision. The keys are distinct.
	Write(ctx context.Context, changes []Change) error
	// Read returns a block for each key, or nil where there is none.
	Read(ctx context.Context, keys []string) ([]*Block, error)
	// Scan visits the blocks of a class in any order, perhaps some of them twice.
	// It tells what each Lacks, and a Write cannot start from them.
	Scan(ctx context.Context, class string, visit func(*Block) error) error
	// Keys returns the keys of a class in any order, perhaps some of them twice.
	Keys(ctx context.Context, class string) ([]string, error)
	// Epoch returns text that changes when the server restarts, is replaced or
	// is flushed, and never because a record is written or deleted.
	Epoch(ctx context.Context) (string, error)
	// IsTransient reports whether trying again may cure err.
	IsTransient(err error) bool
	Close() error
}

// Limited is a Store that cannot hold every record.
type Limited interface {
	// Check explains why r does not fit, or returns nil.
	Check(r *record.Record) error
}

// ExtractHint ends the message about a record that is too large.
const ExtractHint = "move parts of it to records of their own with noam-link extract"

// Tabled is a Store in which a class has a table, which outlasts its last record.
// In any other, a class is the prefix of some keys.
type Tabled interface {
	HasTable(ctx context.Context, class string) (bool, error)
}

// Listed is a Store that can tell which classes it has.
type Listed interface {
	// Classes returns the names of its tables or the prefixes of its keys, in any order.
	Classes(ctx context.Context) ([]string, error)
}

// Unsplit is a Store that may keep a record's value whole, whatever its partition.
type Unsplit interface {
	IgnoresPartition() bool
}

// A Respeller is a Store that gives some values back in another spelling than it was given.
type Respeller interface {
	// Respell returns the same text for any two values of a record that are stored alike.
	Respell(key string, whole []byte) []byte
}

// A Describer is a Store whose classes have more to them than records, such as indexes.
type Describer interface {
	// Describe returns that as a JSON object, or nil. If it cannot, it returns a Lacking.
	// It is told whether another program made any of the records.
	Describe(ctx context.Context, class string, foreign bool) ([]byte, error)
}

// A Preparer is a Store that can make a class ready for a copy.
type Preparer interface {
	// Prepare passes over what another kind of store described.
	Prepare(ctx context.Context, class string, description []byte) error
}

// Lacking names what a copy of a class would lack, such as "its indexes".
type Lacking string

func (l Lacking) Error() string { return "a copy would lack " + string(l) }

// Indexed is a Store that may have unique indexes. Its Write makes the changes
// that they allow, and returns the others as Unwritten, with ErrTaken.
type Indexed interface {
	// Exchange is Write for changes that each need a value which another gives up.
	// It returns ErrTaken if the indexes would not allow the outcome.
	Exchange(ctx context.Context, changes []Change) error
}

// Ranked is a Store that keeps rankings beside its records.
type Ranked interface {
	// Vet writes nothing, and tells why Write would refuse these keys or its own settings.
	Vet(ctx context.Context, keys []string) error
	// StaleRankings names the rankings that disagree with the records of the
	// classes. With rebuild it makes them anew, and defines those that are wanted.
	StaleRankings(ctx context.Context, classes []string, rebuild bool) ([]string, error)
}

var (
	// ErrNoRecord is wrapped by the Err of a block whose key holds something else, such as a list.
	ErrNoRecord = errors.New("it is no record")
	// ErrCollision means that another writer got to a block first.
	ErrCollision = errors.New("other writers keep changing the record; try again")
	// ErrTaken means that a record needs a value which must be unique, and which another record has.
	ErrTaken = errors.New("a unique index refuses it")
)

// PasswordVariable holds the password that a URL leaves out.
const PasswordVariable = "DELTAPIPE_STORE_PASSWORD"
