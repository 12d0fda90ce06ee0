package feed

import (
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
)

// A Book is where a feed's records go: a database, or a ledger.Printed.
type Book interface {
	// Update commits what change does, whole or not at all. Where MayRepeat, it can call change again.
	Update(change func(ledger.Tx) error) error
	MayRepeat() bool
	// Committed returns the feeds and the classes by name, without waiting for a writer.
	Committed() (map[string]*ledger.Feed, map[string]*ledger.Meta)
}

type database struct {
	*db.Writer
	dir string
}

// Database returns the Book for a database, which is made by its first change.
func Database(dir string, options db.Options) Book {
	options.Create = true
	return database{db.NewWriter(dir, options), dir}
}

func (d database) Update(change func(ledger.Tx) error) error {
	return d.Writer.Update(func(tx *db.Tx) error { return change(tx) })
}

func (d database) Committed() (map[string]*ledger.Feed, map[string]*ledger.Meta) {
	view, err := db.Read(d.dir)
	if err != nil { // it is new, or else the first change fails
		return nil, nil
	}
	metas := map[string]*ledger.Meta{}
	for _, name := range view.Classes() {
		metas[name] = &view.Class(name).Meta
	}
	return view.Feeds(), metas
}
