// Package edit is the DeltaDB paper's update API: atomic changes to one record.
package edit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/ignore"
	"github.com/deltapipe/deltapipe/internal/model/patch"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An Editor makes each change in a transaction of its own.
type Editor struct {
	Book *db.Writer
	// Time dates the change; nil means once the lock is held.
	Time *stream.Time
	// IfVersion, if set, is the version that the record must have. That of a missing record is 0.
	IfVersion *int64
}

// A loader returns the key of the record to change, and its class.
type loader func(*db.Tx) (class *ledger.Class, key string, err error)

// transact stores what change makes of a record's value. nil stands for no record.
func (e Editor) transact(load loader, change func(key string, old []byte) ([]byte, error)) error {
	if e.Time != nil {
		if err := ledger.CheckNotFuture(*e.Time); err != nil {
			return err
		}
	}
	return e.Book.Update(func(tx *db.Tx) error { return e.write(tx, load, change) })
}

func (e Editor) write(tx *db.Tx, load loader, change func(key string, old []byte) ([]byte, error)) error {
	class, key, err := load(tx)
	if err != nil {
		return err
	}
	if err := e.checkVersion(tx, key); err != nil {
		return err
	}
	t, err := e.date(class)
	if err != nil {
		return err
	}
	whole, err := class.Value(key)
	if err != nil {
		return err
	}
	old := whole
	if whole, err = change(key, old); err != nil {
		return err
	}
	if whole, err = withoutIgnored(class, old, whole); err != nil {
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
	return nil
}

// withoutIgnored refuses an edit that brings in a path which the class ignores. A record that had one from before loses it.
func withoutIgnored(class *ledger.Class, old, edited []byte) ([]byte, error) {
	for _, path := range class.Meta.Settings[ledger.IgnoreSetting] {
		ignored, err := ignore.Parse([]string{path})
		if err != nil {
			return nil, err
		}
		kept := ignored.Remove(edited)
		if !value.Equal(kept, edited) && value.Equal(ignored.Remove(old), old) {
			return nil, fmt.Errorf("class %s ignores %s, so nothing was changed; leave it out, or let the next poll take it back with noam-ingest --forget %s",
				class.Name, path, shell.Quote("ignore="+path))
		}
		edited = kept
	}
	return edited, nil
}

func withKey(key string) loader {
	return func(tx *db.Tx) (*ledger.Class, string, error) {
		name, _ := stream.SplitKey(key)
		class, err := tx.Excerpt(name, key)
		return class, key, err
	}
}

// withNewKey loads the whole class only if the counter's next values are all in use.
func withNewKey(name string, uuid bool) loader {
	return func(tx *db.Tx) (*ledger.Class, string, error) {
		var next []string
		if info := tx.View.Class(name); info != nil && !uuid {
			for meta := info.Meta; len(next) < 1000 && meta.Count(); {
				next = append(next, ledger.CountedKey(name, meta.Counter))
			}
		}
		class, err := tx.Excerpt(name, next...)
		if err == nil && !uuid && !slices.ContainsFunc(next, func(key string) bool { return !class.Has(key) }) {
			class, err = tx.Class(name)
		}
		if err != nil {
			return nil, "", err
		}
		return class, class.NewKey(uuid), nil
	}
}

func (e Editor) date(class *ledger.Class) (stream.Time, error) {
	if e.Time != nil {
		return *e.Time, nil
	}
	return ledger.Present(clock.Now(), class)
}

func (e Editor) checkVersion(tx *db.Tx, key string) error {
	if e.IfVersion == nil {
		return nil
	}
	version, err := tx.Version(key)
	if err == nil && *e.IfVersion != version {
		return fault.Conflict("%s is at version %d, not %d, so nothing was changed; get it again and retry", key, version, *e.IfVersion)
	}
	return err
}

func (e Editor) apply(key string, mustExist bool, edit patch.Edit) (result patch.Result, err error) {
	err = e.transact(withKey(key), func(_ string, old []byte) ([]byte, error) {
		if old == nil && mustExist {
			return nil, NoRecord(key)
		}
		result, err = edit(key, old)
		if len(result.Path) == 0 && result.Value != nil && value.KindOf(result.Value) != value.Object {
			return nil, errors.New("a whole record must be an object")
		}
		return result.Whole, err
	})
	return result, err
}

// NoRecord is the error for a key that is not live.
func NoRecord(key string) error {
	return fmt.Errorf("there is no record %s; tau --at now | nu key lists the keys", key)
}

// Create adds a record, and returns the key that it was given.
func (e Editor) Create(class string, whole []byte, uuid bool) (key string, err error) {
	err = e.transact(withNewKey(class, uuid), func(chosen string, _ []byte) ([]byte, error) {
		key = chosen
		return whole, nil
	})
	return key, err
}

// CreateAt adds a record with a key that must not be live.
func (e Editor) CreateAt(key string, whole []byte) error {
	return e.transact(withKey(key), func(_ string, old []byte) ([]byte, error) {
		if old != nil {
			return nil, fault.Conflict("%s already exists, so nothing was changed; update it, or choose another id", key)
		}
		return whole, nil
	})
}

// Change makes an edit to a live record.
func (e Editor) Change(key string, edit patch.Edit) error {
	_, err := e.apply(key, true, edit)
	return err
}

// ChangeOrCreate is Change for a record that may not exist yet.
func (e Editor) ChangeOrCreate(key string, edit patch.Edit) (patch.Result, error) {
	return e.apply(key, false, edit)
}
