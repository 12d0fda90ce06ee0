// Package db reads and writes a database, in a directory or at a URL:
//
//	w := db.NewWriter(place, db.Options{Create: true, Wait: time.Minute})
//	err := w.Update(func(tx *db.Tx) error {
//		class, err := tx.Class("host")
//		if err != nil {
//			return err
//		}
//		return class.Put(now, "host:a", []byte(`{"load":1}`))
//	})
//	view, err := db.Read(place)
//	state, err := view.StateAt("host", now, &db.Scan{})
//
// Each class has a log of numbered segments, each a stream that starts with its own checkpoint. The invariants are:
//
//   - The manifest alone says what is committed.
//   - Committed bytes never change. An open segment only grows, and the past changes only by a classlog.Revision.
//   - A reader takes no lock, and its position survives the sealing of its segment.
//
// docs/storage.md describes the files.
package db
