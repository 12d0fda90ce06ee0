package replicate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/google/renameio/v2"

	"github.com/deltapipe/deltapipe/internal/base/statefile"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
)

// The tables of a State.
const (
	recordsTable = "records" // a memo for each record that may be in the store
	deletedTable = "deleted" // a memo for each deletion, in case the store goes back in time
	factsTable   = "facts"
)

// The rows of factsTable.
const (
	confirmedFact  = "confirmed"
	epochFact      = "epoch"
	lastDeleteFact = "last delete"
)

// A State is Apply's memory of what it wrote.
//
// Each batch is noted before it is sent, so the store never has a record of
// ours that the state lacks. The batch is confirmed afterwards, and until then
// its records are in doubt: the next run writes them again, whether or not they
// have changed.
type State struct {
	file     *statefile.File
	dir      string
	readOnly bool
	settings uint64 // hashed into each digest

	confirmed  int64  // the version of the last batch that the store acknowledged
	epoch      string // the store's, from before it was last found to agree with the state
	lastDelete string
	edits      statefile.Edits // not yet committed
	// Skipped counts the records that the store already had.
	Skipped int
}

// StateOptions say what a State is used for.
type StateOptions struct {
	// Store tells the store from any other, and holds no secret.
	Store string
	// Settings is whatever decides how a record is written. If it changes, all are written again.
	Settings string
	// ReadOnly leaves the directory as it is, and shares it with a running Apply.
	ReadOnly bool
}

// OpenState refuses a directory that belongs to another store, or that another Apply has.
func OpenState(dir string, o StateOptions) (_ *State, err error) {
	s := &State{dir: dir, readOnly: o.ReadOnly, settings: xxhash.Sum64String(o.Settings), edits: statefile.Edits{}}
	if o.ReadOnly {
		s.file = statefile.Look(dir, "apply")
	} else if s.file, err = statefile.Open(dir, "apply"); err != nil {
		return nil, err
	}
	if err := s.claim(o.Store); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// claim keeps the store's name in a file of its own, which a user can remove.
func (s *State) claim(name string) error {
	path := filepath.Join(s.dir, "apply.store")
	owner, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if s.readOnly {
			return nil
		}
		s.edits.Set(factsTable, epochFact, nil) // so that every record is checked
		if err := s.commit(); err != nil {
			return err
		}
		return renameio.WriteFile(path, []byte(name+"\n"), 0o666)
	}
	if known := strings.TrimSpace(string(owner)); err == nil && known != name {
		return fault.Usage("the state in %s is that of %s, not %s; give each store its own --state, or if the store has only moved, remove %s",
			s.dir, known, name, path)
	}
	return err
}

// Exists reports whether Apply has ever had the directory.
func (s *State) Exists() bool { return s.file.Exists() }

// Close commits the last confirmation, and lets another Apply have the directory.
func (s *State) Close() error { return errors.Join(s.commit(), s.file.Close()) }

// A memo is the last write of a key that Apply began. The zero memo stands for none.
type memo struct {
	version int64
	digest  uint64 // of the record and the settings
	kind    memoKind
}

type memoKind byte

const (
	firstWrite memoKind = iota + 1 // if it did not arrive, what the store has is another writer's
	laterWrite
	unknown // the store may have any version of ours, or none
	deleted // only in deletedTable
)

const memoSize = 17

func (m memo) encode() []byte {
	row := binary.BigEndian.AppendUint64(make([]byte, 0, memoSize), uint64(m.version))
	return append(binary.BigEndian.AppendUint64(row, m.digest), byte(m.kind))
}

func decodeMemo(row []byte) (memo, error) {
	if len(row) != memoSize {
		return memo{}, errors.New("a row has the wrong length")
	}
	return memo{int64(binary.BigEndian.Uint64(row)), binary.BigEndian.Uint64(row[8:]), memoKind(row[16])}, nil
}

// isWrite reports whether the memo is of a record that the store should have.
func (m memo) isWrite() bool { return m.kind == firstWrite || m.kind == laterWrite }

// mayBeStored reports whether the store may have a record of ours at the key.
func (m memo) mayBeStored() bool { return m.isWrite() || m.kind == unknown }

// owns reports whether the version that the store has is one of ours. Whoever
// wrote the record after us gave it a later version, or none.
func (s *State) owns(m memo, version int64) bool {
	if m.kind == firstWrite && m.version > s.confirmed {
		return version == m.version
	}
	return store.Unversioned < version && version <= m.version
}

// hasUnchanged reports whether the store has the item's record as it is.
func (s *State) hasUnchanged(it *item) bool {
	return it.exists && it.memo.isWrite() && it.memo.digest == s.settings+it.digest
}

// load reads the facts, and gives the snapshot's items their memos.
func (s *State) load(into *snapshot, tables ...string) error {
	s.epoch = ""
	return s.explain(s.file.Each(func(table string, key, row []byte) (err error) {
		if table != factsTable {
			if it := into.item(key); it.memo.kind == 0 {
				it.memo, err = decodeMemo(row)
			}
			return err
		}
		switch string(key) {
		case confirmedFact:
			s.confirmed, err = strconv.ParseInt(string(row), 10, 64)
		case epochFact:
			s.epoch = string(row)
		case lastDeleteFact:
			s.lastDelete = string(row)
		}
		return err
	}, append(tables, factsTable)...))
}

func (s *State) explain(err error) error {
	if errors.Is(err, statefile.ErrDamaged) {
		return fmt.Errorf("%w; remove that file and apply again, which writes every record anew; those that are gone meanwhile stay in the store, unless you add --mirror", err)
	}
	return err
}

func (s *State) commit() error {
	if s.readOnly || len(s.edits) == 0 {
		return nil
	}
	err := s.file.Commit(s.edits)
	s.edits = statefile.Edits{}
	return s.explain(err)
}

// intend notes a batch that is about to be sent, and commits the confirmation of the one before.
func (s *State) intend(next batch) error {
	for i, change := range next.changes {
		m := memo{version: next.version, kind: unknown}
		if change.After != nil {
			m.digest, m.kind = s.settings+digest(change.After.Attrs()), laterWrite
			if next.first[i] {
				m.kind = firstWrite
			}
		}
		s.edits.Set(recordsTable, change.Key, m.encode())
	}
	return s.commit()
}

// confirm notes that the store has a batch. That can wait for the next commit.
func (s *State) confirm(written batch) {
	if len(written.changes) == 0 {
		return
	}
	lastDelete := ""
	for _, change := range written.changes {
		if change.After == nil {
			s.bury(change.Key, written.version)
			lastDelete = change.Key
		}
	}
	if lastDelete != "" {
		s.edits.Set(factsTable, lastDeleteFact, []byte(lastDelete))
	}
	s.edits.Set(factsTable, confirmedFact, strconv.AppendInt(nil, written.version, 10))
}

// bury notes that the store no longer has a record of ours at the key.
func (s *State) bury(key string, version int64) {
	s.edits.Set(recordsTable, key, nil)
	s.edits.Set(deletedTable, key, memo{version: version, kind: deleted}.encode())
}
