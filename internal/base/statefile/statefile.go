// Package statefile keeps what a command must remember between runs, as tables of
// keys and values in a directory:
//
//	file, err := statefile.Open(dir, "apply")
//	err = file.Each(func(table string, key, value []byte) error { … }, "records")
//	err = file.Commit(statefile.Edits{"records": {"User:1": value, "User:2": nil}})
//
// bbolt makes a commit atomic and durable. It has no checksums over its data,
// so each table has one here.
package statefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"

	"github.com/deltapipe/deltapipe/internal/base/access"
)

// lockWait outlasts a process that was just told to stop.
const lockWait = 2 * time.Second

// ErrDamaged is wrapped by the error for a file that is not as it was written.
var ErrDamaged = errors.New("damaged")

// A File is one command's state. bbolt's own lock keeps readers out, so the file
// is open only during a call, and another lock keeps out a second writer.
type File struct {
	path string
	lock *flock.Flock // nil if the file is only read
}

// Edits holds the new values by table and key. A nil value deletes.
type Edits map[string]map[string][]byte

// Set adds an edit, in place of any earlier one of that key.
func (e Edits) Set(table, key string, value []byte) {
	if e[table] == nil {
		e[table] = map[string][]byte{}
	}
	e[table][key] = value
}

// Open takes the state of the named command for this process alone, and creates it if need be.
func Open(dir, command string) (*File, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make the directory for --state: %w", err)
	}
	f := &File{filepath.Join(dir, command+".db"), flock.New(filepath.Join(dir, command+".lock"))}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	if _, err := f.lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another %s is using the state in %s; stop it, or give each pipeline its own --state", command, dir)
	} else if err != nil {
		return nil, err
	}
	err := access.HandOver(f.lock.Path(), dir)
	if err == nil && !f.Exists() {
		err = f.create()
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Look is Open for reading, also while another process writes. It creates
// nothing, and a state that does not exist is empty.
func Look(dir, command string) *File { return &File{path: filepath.Join(dir, command+".db")} }

// Exists reports whether the state was ever opened for writing.
func (f *File) Exists() bool {
	_, err := os.Stat(f.path)
	return !errors.Is(err, fs.ErrNotExist)
}

// create names the file only once it is whole, so an empty one is always damage. It holds records
// from a source whose permissions are not known, so it is for the directory's owner alone.
func (f *File) create() error {
	fresh := f.path + ".new"
	if err := os.RemoveAll(fresh); err != nil {
		return err
	}
	db, err := bolt.Open(fresh, 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		_, err := tx.CreateBucket(sumsBucket)
		return err
	})
	if err := errors.Join(err, db.Close(), access.HandOver(fresh, filepath.Dir(fresh))); err != nil {
		return err
	}
	if err := os.Rename(fresh, f.path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(f.path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Close lets the next process in.
func (f *File) Close() error {
	if f.lock == nil {
		return nil
	}
	return f.lock.Close()
}

// Each visits the rows of some tables as of one commit, a table at a time. The
// bytes are valid only during the visit, and can be trusted only once Each has
// returned nil. An error from visit means that the row makes no sense.
func (f *File) Each(visit func(table string, key, value []byte) error, tables ...string) error {
	if f.lock == nil && !f.Exists() {
		return nil
	}
	return f.transact(false, func(tx *bolt.Tx) error {
		for _, name := range tables {
			if err := openTable(tx, name).each(func(key, value []byte) error { return visit(name, key, value) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// Commit makes all the edits or none, and returns once they are on disk.
func (f *File) Commit(edits Edits) error {
	return f.transact(true, func(tx *bolt.Tx) error {
		for name, rows := range edits {
			if _, err := tx.CreateBucketIfNotExists([]byte(name)); err != nil {
				return err
			}
			t := openTable(tx, name)
			// Out of order, many new keys take quadratic time.
			for _, key := range slices.Sorted(maps.Keys(rows)) {
				if err := t.set([]byte(key), rows[key]); err != nil {
					return err
				}
			}
			if err := t.saveSum(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (f *File) transact(writes bool, use func(*bolt.Tx) error) (err error) {
	// bbolt follows a damaged page wherever it points.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if _, ofSystem := errors.AsType[syscall.Errno](err); ofSystem {
			err = fmt.Errorf("cannot use the state %s: %w", f.path, err)
		} else if err != nil {
			err = fmt.Errorf("the state %s is %w: %w", f.path, ErrDamaged, err)
		}
	}()
	if info, err := os.Stat(f.path); err != nil {
		return err
	} else if info.Size() == 0 {
		return errors.New("it is empty")
	}
	db, err := bolt.Open(f.path, 0o600, &bolt.Options{ReadOnly: !writes})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if writes {
		return db.Update(use)
	}
	return db.View(use)
}
