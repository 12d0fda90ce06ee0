// Package classlog is the segments of one class, as a manifest lists them. A Log reads them, an Appender adds to
// them, and a Revision builds them anew. None of these commits: they change a manifest.Class and the files that it names.
package classlog

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

// A Log opens the committed files of a class, and checks that each is the one that the manifest means.
type Log struct {
	*manifest.Class
	Name  string
	Files vfs.Source
}

// Of returns the log of one of a manifest's classes.
func Of(files vfs.Source, m *manifest.Manifest, name string) Log {
	return Log{m.Classes[name], name, files}
}

// CheckListed fails for a database of format 1 on a web server, where there is no way to find its sealed segments.
func (l Log) CheckListed() error {
	if l.IsListed() {
		return nil
	}
	return fmt.Errorf("%s does not list its segments, as one of format 1 does not; run deltapipe convert on the original, and publish it again", l.Files.Path(vfs.ManifestFile))
}

// Segment opens a segment. The error is a *segment.Damage unless it may pass.
func (l Log) Segment(number int) (*segment.Reader, error) {
	name := l.SegmentFile(number)
	if number == l.Next {
		file, err := l.Files.Open(name)
		if err != nil {
			return nil, l.asDamage(err, name, l.Open.Begin, l.Open.Last)
		}
		return &segment.Reader{Info: *l.Open, File: file}, nil
	}
	if err := l.CheckListed(); err != nil {
		return nil, err
	}
	listed := l.Sealed[number-l.Oldest]
	r, err := segment.OpenSealed(l.Files, name)
	if err != nil {
		return nil, l.asDamage(err, name, listed.Begin(), listed.Last())
	}
	damage := &segment.Damage{File: l.Files.Path(name), From: listed.Begin(), To: listed.Last(), Foreign: true}
	switch {
	case r.Class != l.Name || l.File(r.Name(listed.Format())) != name:
		damage.Reason = "belongs somewhere else"
	case r.Revision < l.Revised.Segments[number]:
		damage.Reason = "is from before --late, erase, prune or convert rewrote it"
	case r.Last < l.beginOf(number+1), listed.Size() != 0 && listed.Size() != r.File.Size():
		// A copy of the database has such a file if it was sealed by itself.
		damage.Reason = "is not the file that this database stored under that name"
	default:
		return r, nil
	}
	r.Close()
	return nil, damage
}

// beginOf returns when a segment begins, or will.
func (l Log) beginOf(number int) stream.Time {
	switch {
	case number < l.Next:
		return l.Sealed[number-l.Oldest].Begin()
	case l.Open != nil:
		return l.Open.Begin
	}
	return l.Clock
}

func (l Log) asDamage(err error, name string, from, to stream.Time) error {
	damage := &segment.Damage{File: l.Files.Path(name), Reason: "is missing", From: from, To: to, Missing: errors.Is(err, fs.ErrNotExist)}
	if objects, ok := errors.AsType[vfs.MissingObject](err); ok {
		damage.Reason = fmt.Sprintf("is missing (%v)", objects)
	} else if errors.Is(err, segment.ErrBadIndex) {
		damage.Reason = segment.ErrBadIndex.Error()
	} else if !damage.Missing {
		return err
	}
	return damage
}

// With calls use while a segment is open.
func (l Log) With(number int, use func(*segment.Reader) error) error {
	r, err := l.Segment(number)
	if err != nil {
		return err
	}
	defer r.Close()
	return use(r)
}

// ReadNotes returns the class's ledger.Notes as JSON.
func (l Log) ReadNotes() ([]byte, error) {
	if l.Notes == nil {
		return []byte("{}"), nil
	}
	name := l.File(l.Notes.File)
	data, err := vfs.ReadFile(l.Files, name)
	if err == nil && segment.Checksum(data) != l.Notes.CRC {
		return nil, &segment.Damage{File: l.Files.Path(name), Reason: "fails its checksum", From: stream.MaxTime, To: stream.MaxTime}
	}
	return data, l.asDamage(err, name, stream.MaxTime, stream.MaxTime)
}

// Relist makes Sealed whole by the names in the class's directory. An entry stays unless only another file can be
// that segment. Around a conversion in place a segment had a file in each format, and the given one counts.
func (l Log) Relist(format segment.Format) error {
	names, err := segment.List(l.Files, l.Dir)
	if err != nil {
		return err
	}
	found := map[int][]segment.Name{}
	for _, name := range names {
		if name.Format != segment.Open {
			found[name.Number] = append(found[name.Number], name)
		}
	}
	sealed := make([]manifest.Listed, max(0, l.Next-l.Oldest))
	until := l.beginOf(l.Next)
	for i := range slices.Backward(sealed) {
		number := l.Oldest + i
		best, ok := l.choose(found[number], format)
		switch {
		case i < len(l.Sealed) && (!ok || l.File(best.String()) == l.SegmentFile(number)):
			sealed[i] = l.Sealed[i]
		case ok:
			sealed[i] = manifest.List(best.Format, 0, best.Begin, until)
		default:
			sealed[i] = manifest.List(format, 0, min(l.beginOfMissing(number, found, format), until), until)
			continue
		}
		until = sealed[i].Begin()
	}
	l.Sealed = sealed
	return nil
}

// choose picks among the files of one segment.
func (l Log) choose(names []segment.Name, format segment.Format) (best segment.Name, ok bool) {
	if len(names) == 0 {
		return best, false
	}
	rank := func(name segment.Name) int {
		r, err := segment.OpenSealed(l.Files, l.File(name.String()))
		if err == nil {
			r.Close()
		}
		switch {
		case err == nil && r.Revision < l.Revised.Segments[name.Number]:
			return 0
		case l.File(name.String()) == l.SegmentFile(name.Number):
			return 3
		case name.Format == format:
			return 2
		}
		return 1
	}
	return slices.MaxFunc(names, func(a, b segment.Name) int { return rank(a) - rank(b) }), true
}

// beginOfMissing goes by the last file before a missing segment.
func (l Log) beginOfMissing(number int, found map[int][]segment.Name, format segment.Format) stream.Time {
	for ; number > l.Oldest; number-- {
		if name, ok := l.choose(found[number-1], format); ok {
			r, err := segment.OpenSealed(l.Files, l.File(name.String()))
			if err != nil {
				return name.Begin
			}
			r.Close()
			return r.Last
		}
	}
	if l.Pruned != nil {
		return l.Pruned.Through
	}
	return l.First
}
