// Package feed is what snapshots and events share when they are stored: the
// transaction, and a class's shard, rules, settings and expiry.
package feed

import (
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/ignore"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are the flags that bear on a class as a whole.
type Options struct {
	// Class names the class or, with ClassFrom, the feed.
	Class, ClassFrom string
	Shard            shard.Shard
	Rules            partition.Rules
	// The classes are to gain Settings, and to lose Forget.
	Settings, Forget ledger.Settings
	Expire           *clock.Duration
	Zone             *time.Location
	RandomIDs        bool // new keys are UUIDs, and not numbers
	SkipBad          bool
	Warn             fault.Warn
}

// A Feed writes one run's records to a Book.
type Feed struct {
	Options
	Book Book
	// Before is what was stored when the run started.
	Before State
	Tally

	expiries map[string]*expiry
}

// A State sums up a feed's classes.
type State struct {
	ledger.Feed
	Settings ledger.Settings
	Started  bool
	Clock    stream.Time
}

// Open reads what the book remembers. That comes before any input is read, so that no message shows an ignored value.
func Open(book Book, options Options) *Feed {
	f := &Feed{Options: options, Book: book, Before: State{Clock: stream.MinTime}, expiries: map[string]*expiry{}}
	feeds, metas := book.Committed()
	if stored := feeds[f.Name()]; stored != nil {
		f.Before.Feed = *stored
	}
	for _, name := range f.classNames(&f.Before.Feed) {
		if meta := metas[name]; meta != nil && meta.Started {
			f.Before.Settings = f.Before.Settings.With(meta.Settings)
			f.Before.Started, f.Before.Clock = true, max(f.Before.Clock, meta.Clock)
		}
	}
	f.Settings = f.Before.Settings.Without(f.Forget).With(f.Settings)
	return f
}

// Name returns the name that the book has for the feed.
func (f *Options) Name() string {
	if f.ClassFrom == "" {
		return f.Class
	}
	return f.Class + ":" + f.ClassFrom
}

func (f *Feed) classNames(stored *ledger.Feed) []string {
	if f.ClassFrom == "" {
		return []string{f.Class}
	}
	return stored.Classes
}

// A Tx is an open transaction of a feed.
type Tx struct {
	Book ledger.Tx
	// Stored is what the book remembers of the feed.
	Stored *ledger.Feed

	feed    *Feed
	classes map[string]*Class
}

// Update commits what change does, whole or not at all. Each call of change starts from the same Tally.
func (f *Feed) Update(change func(*Tx) error) error {
	before := f.Tally
	err := f.Book.Update(func(tx ledger.Tx) error {
		f.Tally = before
		stored := tx.Feed(f.Name())
		if f.ClassFrom != "" {
			if err := stored.Claim(f.Class, f.Shard); err != nil {
				return err
			}
		}
		return change(&Tx{Book: tx, Stored: stored, feed: f, classes: map[string]*Class{}})
	})
	if err != nil {
		f.Stored = before.Stored
	}
	return err
}

// A Class is one that a feed writes to.
type Class struct {
	*ledger.Class
	// Rules are those that it is to have.
	Rules partition.Rules
	// Ignored has the paths that it ignores and the run did not know of, as when it is new to the feed.
	Ignored *ignore.Set

	feed *Feed
}

// Covered returns the classes that the feed is answerable for, and some more.
func (tx *Tx) Covered(more []string) (classes []*Class, err error) {
	names := slices.Concat(tx.feed.classNames(tx.Stored), more)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		class, err := tx.Class(name)
		if err != nil {
			return nil, err
		}
		classes = append(classes, class)
	}
	return classes, nil
}

// Class returns a class, if it holds the shard that this run brings, and gives it the run's settings. Its error is fatal.
func (tx *Tx) Class(name string) (*Class, error) {
	if c := tx.classes[name]; c != nil {
		return c, nil
	}
	f := tx.feed
	class, err := tx.Book.Class(name)
	if err == nil {
		err = class.Claim(f.Shard)
	}
	if err != nil {
		return nil, source.Fatal(err)
	}
	c := &Class{Class: class, Rules: class.Rules(), feed: f}
	if f.Rules != nil {
		c.Rules = f.Rules
	} else if !class.Meta.Started && f.ClassFrom != "" {
		c.Rules, err = partition.Parse(tx.Stored.Rules...)
	}
	class.Meta.Settings = class.Meta.Settings.Without(f.Forget).With(f.Settings)
	if err == nil {
		c.Ignored, err = ignore.Parse(slices.DeleteFunc(slices.Clone(class.Meta.Settings[ledger.IgnoreSetting]), func(path string) bool {
			return slices.Contains(f.Settings[ledger.IgnoreSetting], path)
		}))
	}
	if err == nil {
		tx.classes[name] = c
	}
	return c, source.Fatal(err)
}

// Reload is Class for one whose past the transaction has written again.
func (tx *Tx) Reload(name string) (*Class, error) {
	delete(tx.classes, name)
	return tx.Class(name)
}

// Fed notes that a feed with several classes has written to one, and under which rules.
func (tx *Tx) Fed(class string) {
	if tx.feed.ClassFrom == "" {
		return
	}
	if i, known := slices.BinarySearch(tx.Stored.Classes, class); !known {
		tx.Stored.Classes = slices.Insert(tx.Stored.Classes, i, class)
	}
	if tx.feed.Rules != nil {
		tx.Stored.Rules = tx.feed.Rules.Strings()
	}
}

// Earlier returns c as it was at some time, given its records then.
func (c *Class) Earlier(state *ledger.Class) *Class {
	return &Class{Class: state, Rules: state.Rules(), Ignored: c.Ignored, feed: c.feed}
}

// NewKey chooses the key of a record that has no id.
func (c *Class) NewKey() string { return c.Class.NewKey(c.feed.RandomIDs) }
