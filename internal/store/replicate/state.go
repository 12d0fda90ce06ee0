package replicate

import (
	"cmp"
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
)

// The tables of a State.
const (
	recordsTable = "records" // a writeEntry for each record that may be in the store
	deletedTable = "deleted" // one for each deletion, in case the store goes back in time
	epochsTable  = "epochs"  // by class, the store's epoch when the class last agreed with the state
	factsTable   = "facts"
)

// confirmedFact is the version of the last batch whose outcome the state has.
const confirmedFact = "confirmed"

// A State is Apply's memory of what it wrote. A nil one keeps nothing.
//
// Each batch is noted before it is sent, so the store never has a record of
// ours that the state lacks. The batch is confirmed afterwards, and until then
// its records are in doubt: the next run reads them, whether or not they have changed.
type State struct {
	file     *statefile.File
	dir      string
	readOnly bool
	settings uint64          // hashed into each digest
	edits    statefile.Edits // not yet committed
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
		err := s.file.Each(func(_ string, class, _ []byte) error {
			s.edits.Set(epochsTable, string(class), nil) // so that every record is checked
			return nil
		}, epochsTable)
		if err := cmp.Or(s.explain(err), s.commit()); err != nil {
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

// each visits the rows of recordsTable or deletedTable. It returns the greatest version that was ever sent.
func (s *State) each(table string, visit func(key []byte, last writeEntry) error) (latest int64, _ error) {
	var confirmed int64
	var failure error // Each takes any error for damage
	err := s.file.Each(func(in string, key, row []byte) (err error) {
		if in == factsTable {
			if string(key) == confirmedFact {
				confirmed, err = strconv.ParseInt(string(row), 10, 64)
			}
			return err
		}
		last, err := decodeWriteEntry(row)
		if last.kind == written && last.version > confirmed {
			last.kind = inDoubt
			s.note(string(key), last) // or a later confirmation would cover it
		}
		latest = max(latest, last.version)
		if err == nil && failure == nil {
			failure = visit(key, last)
		}
		return err
	}, factsTable, table)
	return max(latest, confirmed), cmp.Or(s.explain(err), failure)
}

func (s *State) readEpochs(into map[string]string) error {
	return s.explain(s.file.Each(func(_ string, class, epoch []byte) error {
		into[string(class)] = strings.TrimPrefix(string(epoch), epochMark)
		return nil
	}, epochsTable))
}

// epochMark keeps an empty epoch from being none.
const epochMark = "at "

func (s *State) noteEpoch(class, epoch string) {
	if s != nil {
		s.edits.Set(epochsTable, class, []byte(epochMark+epoch))
	}
}

func (s *State) note(key string, last writeEntry) {
	if s != nil {
		s.edits.Set(recordsTable, key, last.encode())
	}
}

// bury notes that the store has no record of ours at the key, as of a version.
func (s *State) bury(key string, version int64) {
	if s != nil {
		s.edits.Set(recordsTable, key, nil)
		s.edits.Set(deletedTable, key, writeEntry{kind: deleted, version: version}.encode())
	}
}

// confirm notes that every write up to a version has arrived, but for those noted as in doubt. That can wait for the next commit.
func (s *State) confirm(version int64) {
	if s != nil {
		s.edits.Set(factsTable, confirmedFact, strconv.AppendInt(nil, version, 10))
	}
}

func (s *State) commit() error {
	if s == nil || s.readOnly || len(s.edits) == 0 {
		return nil
	}
	err := s.file.Commit(s.edits)
	s.edits = statefile.Edits{}
	return s.explain(err)
}

func (s *State) explain(err error) error {
	if errors.Is(err, statefile.ErrDamaged) {
		return fmt.Errorf("%w; remove that file and apply once with --overwrite, or with --mirror to delete the records that are gone meanwhile too", err)
	}
	return err
}
