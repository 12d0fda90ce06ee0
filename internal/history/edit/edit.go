// Package edit is the DeltaDB paper's update API: atomic changes to one record.
package edit

import (
	"errors"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An Editor makes each change in a transaction of its own.
type Editor struct {
	Book ledger.Book
	// Time dates the change; nil means once the lock is held.
	Time *stream.Time
	// IfVersion, if set, is the version that the record must have. That of a missing record is 0.
	IfVersion *int64
}

// transact stores what change makes of a record's value. nil stands for no record.
func (e Editor) transact(className string, chooseKey func(*ledger.Class) string, change func(key string, old []byte) ([]byte, error)) error {
	if e.Time != nil {
		if err := ledger.CheckNotFuture(*e.Time); err != nil {
			return err
		}
	}
	if err := e.Book.Begin(); err != nil {
		return err
	}
	defer e.Book.Abort()
	class, err := e.Book.Class(className)
	if err != nil {
		return err
	}
	t, key := clock.Now(), chooseKey(class)
	if e.Time != nil {
		t = *e.Time
	}
	if err := e.checkVersion(class, key); err != nil {
		return err
	}
	whole, err := class.Value(key)
	if err != nil {
		return err
	}
	if whole, err = change(key, whole); err != nil {
		return err
	}
	if whole == nil {
		err = class.Delete(t, key)
	} else {
		err = class.Put(t, key, whole)
	}
	if err == nil {
		err = class.Tick(t)
	}
	if err != nil {
		return fmt.Errorf("the change to %s: %w", key, err)
	}
	class.Meta.Ingested += int64(len(whole))
	return e.Book.Commit()
}

func (e Editor) checkVersion(class *ledger.Class, key string) error {
	version := int64(0)
	if entry := class.Live[key]; entry != nil {
		version = entry.Version
	}
	if e.IfVersion != nil && *e.IfVersion != version {
		return fault.Conflict("%s is at version %d, not %d, so nothing was changed; get it again and retry", key, version, *e.IfVersion)
	}
	return nil
}

func (e Editor) change(key string, mustExist bool, change func(old []byte) ([]byte, error)) error {
	class, _ := stream.SplitKey(key)
	return e.transact(class, func(*ledger.Class) string { return key }, func(_ string, old []byte) ([]byte, error) {
		if old == nil && mustExist {
			return nil, NoRecord(key)
		}
		return change(old)
	})
}

// NoRecord is the error for a key that is not live.
func NoRecord(key string) error {
	return fmt.Errorf("there is no record %s; tau --at now | nu key lists the keys", key)
}

// Create adds a record, and returns the key that it was given.
func (e Editor) Create(class string, whole []byte, uuid bool) (key string, err error) {
	err = e.transact(class, func(c *ledger.Class) string { return c.NewKey(uuid) }, func(chosen string, _ []byte) ([]byte, error) {
		key = chosen
		return whole, nil
	})
	return key, err
}

// Update sets one path of a live record.
func (e Editor) Update(key string, path *record.Selector, v []byte) error {
	return e.change(key, true, func(old []byte) ([]byte, error) { return set(key, old, path, v) })
}

// Remove takes one path out of a live record. Later elements of an array move up.
func (e Editor) Remove(key string, path *record.Selector) error {
	return e.change(key, true, func(old []byte) ([]byte, error) {
		found := path.MatchIn(old)
		if found == nil {
			return nil, record.NoPath(key, old, path)
		}
		return value.Remove(old, found), nil
	})
}

// Delete removes a live record.
func (e Editor) Delete(key string) error {
	return e.change(key, true, func([]byte) ([]byte, error) { return nil, nil })
}

// Increment adds to a number, and returns the sum. A missing path or record counts from 0.
func (e Editor) Increment(key string, path *record.Selector, amount number.Number) (sum number.Number, err error) {
	err = e.change(key, false, func(old []byte) ([]byte, error) {
		held, _ := path.In(old)
		n, fits := number.Parse(held)
		if !fits && !value.IsMissing(held) {
			return nil, fmt.Errorf("%s holds %s at %s, which is not a number; set it with update", key, value.Preview(held), path.Text)
		}
		sum = n.Add(amount)
		return set(key, old, path, sum.Append(nil))
	})
	return sum, err
}

// set refuses to replace a value that is merely in the path's way.
func set(key string, whole []byte, selector *record.Selector, v []byte) ([]byte, error) {
	_, path := selector.In(whole)
	if path == nil {
		path = selector.Path()
	}
	if len(path) == 0 && value.KindOf(v) != value.Object {
		return nil, errors.New("a whole record must be an object")
	}
	if at, needed := value.InTheWay(whole, path); needed != value.Absent {
		return nil, fmt.Errorf("%s holds %s at %q, where %s needs %s; update that path whole", key, value.KindOf(value.Get(whole, at)), at.String(), path, needed)
	}
	return value.Set(whole, path, v)
}
