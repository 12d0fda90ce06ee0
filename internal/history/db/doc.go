// Package db stores histories in a directory:
//
//	w := db.NewWriter(dir, db.Options{Create: true, Wait: time.Minute})
//	defer w.Abort()
//	err := w.Begin()
//	class, err := w.Class("host")
//	err = class.Put(now, "host:a", []byte(`{"load":1}`))
//	err = w.Commit()
//
// Each class has a log of numbered segments, each a stream that starts with
// its own checkpoint. The invariants are:
//
//   - The manifest alone says what is committed, and is replaced by rename only
//     after all that it names is on disk.
//   - Committed bytes never change. An open segment only grows. To change the
//     past, a revision builds the class anew in a directory with a new name.
//   - What the manifest does not list is deleted only if the marker and the
//     receipt prove it to be one torn commit. Anything else is set aside first.
//   - Sealing keeps every byte at its offset, so a reader's position survives it.
//   - No byte is handed to a reader before its checksum has been verified.
//   - Only the holder of the lock writes. Readers take none.
//
// A database may also be in a bucket, where there is no lock. A transaction there
// uploads objects under names of its own, and commits only if the manifest is still
// the one that it started from. Otherwise it ends with ErrLost; see Writer.Retry.
//
// docs/storage.md describes the files.
package db
