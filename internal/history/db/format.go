package db

import "strings"

// A Format is the version of a database's layout. The two differ in how segments are sealed.
type Format int

// The formats.
const (
	RowFormat    Format = 1 // a sealed segment is its lines, in zstd frames
	ColumnFormat Format = 2 // it is blocks of columns, and the manifest lists it
	NewestFormat        = ColumnFormat
)

// suffix ends the names of the format's sealed files.
func (f Format) suffix() string {
	if f == RowFormat {
		return ".jsonl.zst"
	}
	return ".cols"
}

// sealAfter is the least text of a full segment. Columns want more of it, since each segment
// repeats the keys and a checkpoint, but every poll must replay the open one.
func (f Format) sealAfter() int64 {
	if f == RowFormat {
		return 2 << 20
	}
	return 8 << 20
}

// sealedAs returns the format of a sealed file, or 0 for any other name.
func sealedAs(name string) Format {
	for _, f := range []Format{RowFormat, ColumnFormat} {
		if strings.HasSuffix(name, f.suffix()) {
			return f
		}
	}
	return 0
}

// Format returns the database's format.
func (v *View) Format() Format { return v.manifest.Format }
