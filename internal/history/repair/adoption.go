package repair

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/history/local"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

// An adoption extends one class over the files that follow its last known commit.
type adoption struct {
	*repair
	name  string // empty until a file tells it, for a class that the manifest lacks
	class *manifest.Class
	grown bool
}

func (a *adoption) run() error {
	c := a.class
	files, err := segment.List(a.dir, c.Dir)
	if err != nil {
		return err
	}
	for i, file := range files {
		if file.Number < c.Next || c.IsOpenRevised(file) {
			continue
		}
		text, whole, err := segment.Salvage(a.dir, c.File(file.String()))
		if err != nil {
			return err
		}
		// Of a segment's two forms the open one is listed first, and the sealed one wins if it is whole.
		if file.Format == segment.Open {
			a.addOpen(file, text)
		} else if whole || i == 0 || files[i-1].Number != file.Number {
			a.scan(file, text)
			c.Open, c.Next = nil, file.Number+1
		}
	}
	a.addNotes()
	if !a.grown {
		return nil
	}
	if a.name == "" {
		a.name, _, _ = strings.Cut(c.Dir, ".")
	}
	if files[0].Number >= c.Oldest {
		a.findStart(files[0])
	}
	c.Polls.Recent = nil // the polls since are not known, and must not pass for a pause
	a.manifest.Classes[a.name] = c
	a.report("class %s is recovered up to %v from data that the manifest did not list, which may end with part of an interrupted commit", a.name, c.Clock)
	return nil
}

// findStart notices a prune, or a merge of segments, that the manifest does not know of.
func (a *adoption) findStart(first segment.Name) {
	c := a.class
	text, _, _ := segment.Salvage(a.dir, c.File(first.String()))
	beginLine, rest, _ := bytes.Cut(text, []byte("\n"))
	begin, _, readable := stream.Peek(text)
	_, op, _ := stream.Peek(rest)
	pruned := first.Number > max(1, c.Oldest)
	switch {
	case !readable:
		begin = first.Begin + stream.Second
	case c.Pruned != nil:
		pruned = begin > c.Pruned.Through
	default: // the checkpoint at the very start has no record, live or deleted
		pruned = op == stream.State || pruned && bytes.Contains(beginLine, []byte(`"retired"`))
	}
	if first.Number != c.Oldest {
		c.Oldest, c.Sealed = first.Number, nil
	}
	if pruned {
		c.Pruned = &manifest.Pruned{Through: begin, Before: begin + 1}
		a.report("class %s has no segment before %v, and is taken to be pruned there", a.name, begin)
	}
}

// addOpen takes an open segment up to its last tick, which is where every commit ends.
func (a *adoption) addOpen(file segment.Name, text []byte) {
	var open segment.Info
	if known := a.class.Open; known != nil && known.Name(segment.Open) == file.String() {
		open = *known
	} else {
		var s salvage
		s.split(text, a.nameIn(text))
		if s.checkpoint == nil {
			return
		}
		size := int64(len(s.checkpoint))
		open = segment.Info{Number: file.Number, Revision: a.class.Revised.Segments[file.Number], Checkpoint: size, Length: size}
		open.Begin, _, _ = stream.Peek(text)
		open.Blocks = []segment.Block{{Text: size, CRC: segment.Checksum(s.checkpoint)}}
	}
	later := untilLastTick(text[min(open.Length, int64(len(text))):])
	if len(later) == 0 || open.Name(segment.Open) != file.String() {
		return
	}
	open.Blocks = append(slices.Clip(open.Blocks), segment.Block{Text: int64(len(later)), CRC: segment.Checksum(later)})
	open.Length += int64(len(later))
	open.Last, _, _ = stream.Peek(later[bytes.LastIndexByte(later[:len(later)-1], '\n')+1:])
	a.scan(file, text)
	a.class.Open, a.class.Next, a.class.Clock = &open, file.Number, open.Last
}

// untilLastTick returns the well-formed lines at the start of text, up to the last tick among them.
func untilLastTick(text []byte) []byte {
	end := 0
	for offset, e := range eachLine(text) {
		if e == nil || text[offset-1] != '\n' {
			break
		} else if e.Op == stream.Tick {
			end = offset
		}
	}
	return text[:end]
}

// nameIn learns a class's name from its keys, since its directory's name may be cut short.
func (a *adoption) nameIn(text []byte) string {
	for _, e := range eachLine(text) {
		if a.name != "" {
			break
		} else if e != nil && e.Op.HasKey() {
			class, _ := stream.SplitKey(e.Key)
			a.name = strings.Clone(class)
		}
	}
	return a.name
}

// scan moves the clock and the id counter past every line that can be read.
func (a *adoption) scan(file segment.Name, text []byte) {
	c := a.class
	a.grown = true
	a.nameIn(text)
	if !c.Started {
		begin, _, ok := stream.Peek(text)
		if !ok {
			begin = file.Begin
		}
		c.Started, c.First, c.Clock = true, begin, begin
	}
	for _, e := range eachLine(text) {
		if e == nil {
			continue
		}
		c.Clock = max(c.Clock, e.Time)
		_, id := stream.SplitKey(e.Key)
		if number, err := strconv.ParseInt(id, 10, 32); err == nil {
			c.Counter = max(c.Counter, number)
		}
	}
}

// addNotes takes the newest that are whole. Their names count commits, so the count goes on from there.
func (a *adoption) addNotes() {
	var newest int64
	if a.class.Notes != nil {
		newest, _ = manifest.NotesFiles.Commit(a.class.Notes.File)
	}
	for _, name := range local.OwnFiles(a.dir, a.class.Dir) {
		if commit, ok := manifest.NotesFiles.Commit(path.Base(name)); ok && commit > newest {
			if data, _ := vfs.ReadFile(a.dir, name); json.Valid(data) {
				newest, a.class.Notes = commit, &manifest.Notes{File: path.Base(name), CRC: segment.Checksum(data)}
			}
		}
	}
	a.manifest.Commits = max(a.manifest.Commits, newest)
}
