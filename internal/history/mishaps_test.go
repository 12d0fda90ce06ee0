package history_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/stream"
)

// A saga is one database's life of random work and mishaps, with what was promised along the way.
type saga struct {
	*testing.T
	random *rand.Rand
	dir    string
	// bare takes away receipts and markers after each step, which the first release did not write.
	bare   bool
	steady *writer // lives through it all

	now          int
	acknowledged []entry
	prunedBefore int
	given        map[string]bool // the ids and versions of acknowledged commits
	backups      []map[string][]byte
	overwritten  []byte // the text that restoring older files destroyed
	reports      string
	harmed       bool     // since the last repair
	erased       []string // keys
	// purged is the text of the set-aside files that erase was to delete.
	purged []byte
}

// An entry is one instant of one class, at which a record was created.
type entry struct {
	class, key string
	poll       int
}

func (e entry) line() string {
	return fmt.Sprintf(`{"t":%d,"op":"create","key":%q,"set":{"poll":%d}}`, at(e.poll)/stream.Second, e.key, e.poll)
}

func (s *saga) report(format string, args ...any) { s.reports += fmt.Sprintf(format+"\n", args...) }

// attempt runs work with a writer that may be killed at any step, and reports whether it succeeded.
func (s *saga) attempt(what string, work func(*writer) error) bool {
	w, disk := s.steady, newSimulatedDisk(s.dir, 1+s.random.IntN(25), true)
	switch s.random.IntN(4) {
	case 0:
		w = newWriter(s.dir, db.Options{Disk: killable{disk}, Warn: s.report})
	case 1:
		w = newWriter(s.dir, db.Options{Disk: quickDisk{}, Warn: s.report})
	}
	err := work(w)
	killed := disk.step >= disk.failAt
	s.Logf("%s at poll %d: killed %v, %v", what, s.now, killed, err)
	if _, damaged := errors.AsType[*segment.Damage](err); err != nil && !killed && (!damaged || !s.harmed) {
		s.Fatalf("%s: %v", what, err)
	}
	return err == nil && !killed
}

// killable is a simulatedDisk that knows nothing of power cuts.
type killable struct{ *simulatedDisk }

func (d killable) Sync(path string) error { return d.simulatedDisk.Sync(path + ".none") }

func (s *saga) commit() {
	var entries []entry
	var given []string
	instants := []int{1, 1, 2, 12}[s.random.IntN(4)]
	classes := []string{"a", "b", "c"}[:1+s.random.IntN(min(3, 1+s.now/10))]
	ok := s.attempt("commit", func(w *writer) error {
		return w.Update(func(tx *db.Tx) error {
			for range instants {
				s.now++
				for _, name := range classes {
					class, err := tx.Class(name)
					if err != nil {
						return err
					}
					e, value := entry{name, class.NewKey(false), s.now}, fmt.Appendf(nil, `{"poll":%d}`, s.now)
					t, kept := at(s.now), name+":kept"
					if err := class.Put(t, e.key, value); err != nil {
						return err
					}
					if err := class.Delete(t, e.key); err != nil {
						return err
					}
					if err := class.Put(t, kept, value); err != nil {
						return err
					}
					if err := class.Poll(t); err != nil {
						return err
					}
					if name == "b" {
						class.Notes.Seen = map[string]stream.Time{kept: t}
					}
					entries, given = append(entries, e), append(given, e.key, fmt.Sprint(kept, " version ", class.Version(kept)))
				}
			}
			return nil
		})
	})
	if !ok {
		return
	}
	s.acknowledged = append(s.acknowledged, entries...)
	for _, name := range given {
		if s.given[name] && !s.bare {
			s.Fatalf("%s was given out twice\n%s", name, s.reports)
		}
		s.given[name] = true
	}
}

func (s *saga) prune() {
	before := s.random.IntN(s.now/2 + 1)
	s.prunedBefore = max(s.prunedBefore, before)
	s.attempt("prune", func(w *writer) error { return prune(w, at(before)) })
}

func (s *saga) convert() {
	s.attempt("convert", func(w *writer) error {
		options := w.options
		options.SealAfter = 1600
		return newWriter(s.dir, options).Convert()
	})
}

// late stores a snapshot of class a just before one of its polls.
func (s *saga) late() {
	if s.bare {
		return
	}
	t := at(1+s.random.IntN(s.now)) - stream.Time(1+s.random.IntN(50))*stream.Second
	// That poll is compared anew, and so no longer tells of a record that came and went within it.
	if i := slices.IndexFunc(s.acknowledged, func(e entry) bool { return e.class == "a" && at(e.poll) > t }); i >= 0 {
		s.acknowledged = slices.Delete(s.acknowledged, i, i+1)
	}
	s.attempt("late", func(w *writer) error {
		err := storeLate(w, "a:kept", t)
		if errors.Is(err, errNoPlace) {
			return nil
		}
		return err
	})
}

// erase takes out one of the records that were acknowledged.
func (s *saga) erase() {
	if s.bare || len(s.acknowledged) < 2 {
		return
	}
	i := s.random.IntN(len(s.acknowledged))
	key := s.acknowledged[i].key
	s.acknowledged = slices.Delete(s.acknowledged, i, i+1)
	aside, _ := filepath.Glob(filepath.Join(s.dir, "damaged.d", "*", "*", "*"))
	for _, path := range aside {
		s.purged = append(s.purged, segmentText(path)...)
	}
	if s.attempt("erase "+key, func(w *writer) error { return w.Erase(key, nil) }) {
		if holders := filesWith(s, s.dir, `"`+key+`"`); len(holders) > 0 {
			s.Fatalf("%s is still in %v", key, holders)
		}
		s.erased = append(s.erased, key)
	}
}

func (s *saga) backUp() {
	target := filepath.Join(s.TempDir(), "backup")
	if !s.attempt("backup", func(w *writer) error { return w.Backup(target) }) {
		if _, err := db.Read(target); err != nil && !s.harmed {
			must(s, s.steady.Backup(target))
		} else if err != nil {
			return
		}
	}
	checkClean(s, target)
	if got, want := history(s, target), history(s, s.dir); got != want {
		s.Fatalf("the backup holds\n%s\nand the database\n%s", got, want)
	}
	s.backups = append(s.backups, files(s, target))
}

// restore puts one file of some backup into the database.
func (s *saga) restore() {
	if len(s.backups) == 0 {
		return
	}
	copied, name := s.backups[s.random.IntN(len(s.backups))], "manifest.json"
	if !s.bare && s.random.IntN(2) == 0 {
		name = slices.Sorted(maps.Keys(copied))[s.random.IntN(len(copied))]
	}
	content := copied[name]
	if view, err := db.Read(s.dir); err == nil && strings.Contains(name, "/") && s.random.IntN(2) == 0 {
		if info := view.Class(name[:1]); info != nil { // into the directory that the class has now
			name = filepath.Join(info.Dir, filepath.Base(name))
		}
	}
	path := filepath.Join(s.dir, name)
	s.overwritten, s.harmed = append(s.overwritten, segmentText(path)...), true
	s.Logf("restored %s", name)
	must(s, os.MkdirAll(filepath.Dir(path), 0o777))
	must(s, os.WriteFile(path, content, 0o666))
}

func (s *saga) repair() {
	if s.attempt("repair", func(w *writer) error { return w.Repair(s.report) }) {
		s.harmed = false
		s.audit()
	}
}

// audit looks for every acknowledged commit in a database that has just been repaired.
func (s *saga) audit() {
	checkClean(s, s.dir)
	view, err := db.Read(s.dir)
	must(s, err)
	readable := ""
	for _, class := range view.Classes() {
		text, _, err := tauOutput(tau.Query{Dir: s.dir, Filter: tau.Filter{Classes: []string{class}}})
		must(s, err)
		readable += text
	}
	for _, key := range s.erased {
		if strings.Contains(readable, `"`+key+`"`) {
			s.Fatalf("%s is back\n%s", key, s.reports)
		}
	}
	aside := slices.Clone(s.purged)
	for name := range files(s, s.dir) {
		if parts := strings.Split(name, "/"); parts[0] == "damaged.d" && strings.Contains(s.reports, parts[1]) {
			aside = append(aside, segmentText(filepath.Join(s.dir, name))...)
		}
	}
	for _, e := range s.acknowledged {
		if e.poll < s.prunedBefore || strings.Contains(readable, e.line()) {
			continue
		}
		isAside, wasOverwritten := bytes.Contains(aside, []byte(e.line())), bytes.Contains(s.overwritten, []byte(e.line()))
		inGap := view.Class(e.class) != nil && slices.ContainsFunc(view.Class(e.class).Gaps, func(gap manifest.Gap) bool { return gap.From <= at(e.poll) && at(e.poll) <= gap.To })
		// With receipts, only overwriting a segment takes a commit out of the history, and queries then warn.
		if s.bare && !isAside || !s.bare && (!inGap || !isAside && !wasOverwritten) {
			s.Fatalf("%s is lost; aside %v, overwritten %v, in a gap %v\n%s", e.line(), isAside, wasOverwritten, inGap, s.reports)
		}
	}
}

func TestNoAcknowledgedCommitVanishes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(90 / every(15)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &saga{T: t, random: rand.New(rand.NewPCG(seed, 0)), dir: filepath.Join(t.TempDir(), "db"), bare: seed%3 == 0, given: map[string]bool{}}
			s.steady = newWriter(s.dir, db.Options{Disk: quickDisk{}, Warn: s.report})
			for len(s.acknowledged) == 0 {
				s.commit()
			}
			if seed%2 == 0 { // the next writer migrates it
				s.commit()
				must(t, errors.Join(s.steady.Compact(), dbtest.ToFormat1(s.dir)))
			}
			compact := func() { s.attempt("compact", func(w *writer) error { return w.Compact() }) }
			steps := []func(){s.commit, s.commit, s.commit, s.commit, s.commit, compact, s.prune, s.backUp, s.backUp, s.restore, s.restore, s.repair, s.convert, s.late, s.erase}
			for range 44 {
				if steps[s.random.IntN(len(steps))](); s.bare {
					makeBare(t, s.dir)
					s.steady = newWriter(s.dir, db.Options{Disk: quickDisk{}, Warn: s.report})
				}
			}
			must(t, s.steady.Repair(s.report))
			s.audit()
		})
	}
}
