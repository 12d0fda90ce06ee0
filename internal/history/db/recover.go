package db

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

// recoverManifest starts from the newest whole manifest, which may be a receipt,
// and adds the commits that the segments hold beyond it.
func (r *repair) recoverManifest() (err error) {
	path := filepath.Join(r.dir, manifestFile)
	r.manifest, r.receipts, err = readCurrent(r.dir)
	if damage, ok := errors.AsType[*Damage](err); ok {
		if err = r.setAside(damage, path); err == nil {
			r.takeReceipt()
		}
	} else if err == nil && r.manifest.oneCopyDamaged {
		err = r.setAside(oneCopyDamaged(r.dir), path)
	}
	if err != nil {
		return err
	}
	s, err := r.view().survey()
	switch {
	case err != nil:
		return err
	case len(s.unknown) == 0 && s.proof == "":
	case !r.rebuilt && s.isTorn(r.view(), r.receipts):
		err = r.cut(s.unknown)
	default:
		err = r.adoptUnknown(s)
	}
	if err != nil {
		return err
	}
	r.manifest.Commits = max(r.manifest.Commits, r.receipts.last())
	return r.unmark()
}

func (r *repair) takeReceipt() {
	for _, commit := range slices.Backward(r.receipts) {
		m, err := readManifestFile(receiptPath(r.dir, commit))
		if err == nil && (r.manifest == nil || m.Commits > r.manifest.Commits) {
			r.manifest = m
			r.report("the manifest is restored from %s", receiptPath(r.dir, commit))
			break
		}
	}
	if r.manifest == nil {
		r.manifest, r.rebuilt = newManifest(RowFormat), true
		r.report("the manifest is rebuilt from the segments; rules, shares, feeds and gaps are forgotten")
	} else if r.manifest.Commits < r.receipts.last() {
		r.report("of commits %d to %d, only what the segments hold can be recovered", r.manifest.Commits+1, r.receipts.last())
	}
}

// adoptUnknown takes in what the manifest does not list.
func (r *repair) adoptUnknown(s *survey) error {
	r.changed = true
	if _, err := r.aside.keep(filepath.Join(r.dir, manifestFile)); err != nil {
		return err
	}
	affected := map[string]bool{}
	for _, l := range s.unknown {
		affected[filepath.Base(filepath.Dir(l.path))] = true
	}
	dirs, err := r.chooseDirs(slices.Sorted(maps.Keys(affected)))
	if err != nil {
		return err
	}
	classes := map[string]string{} // by directory
	for name, info := range r.manifest.Classes {
		classes[info.Dir] = name
	}
	for _, dir := range dirs {
		a := &adoption{repair: r, name: classes[dir], info: r.manifest.Classes[classes[dir]]}
		if a.info == nil {
			a.info = &ClassInfo{Dir: dir}
		}
		if err := a.run(); err != nil {
			return err
		}
	}
	if !r.rebuilt {
		r.report("if rules, shares or feeds changed after the manifest was written, those changes are forgotten")
	}
	if next, err := readManifestFile(filepath.Join(r.dir, markerFile)); err == nil {
		r.manifest.Commits = max(r.manifest.Commits, next.Commits)
	}
	return nil
}

// An adoption extends one class over the files that follow its last known commit.
type adoption struct {
	*repair
	name  string // empty until a file tells it, for a class that the manifest lacks
	info  *ClassInfo
	grown bool
}

func (a *adoption) path(name string) string { return filepath.Join(a.dir, a.info.Dir, name) }

func (a *adoption) run() error {
	info := a.info
	files, err := listSegments(a.path(""))
	if err != nil {
		return err
	}
	for i, file := range files {
		// Of a segment's two forms the open one is listed first, and the sealed one wins if it is whole.
		hasOpen := i > 0 && files[i-1].number == file.number
		switch {
		case file.number < info.Next, info.isOpenRevised(file):
		case file.sealed:
			err = a.sealed(file, hasOpen)
		default:
			err = a.open(file)
		}
		if err != nil {
			return err
		}
	}
	if err := a.notes(); err != nil || !a.grown {
		return err
	}
	if a.name == "" {
		a.name, _, _ = strings.Cut(info.Dir, ".")
	}
	if first := files[0]; first.number >= info.Oldest {
		a.findStart(first)
	}
	// The polls since are not known, and must not pass for a silence.
	info.Oldest, info.Polls.Recent = max(1, info.Oldest), nil
	a.manifest.Classes[a.name] = info
	a.report("class %s is recovered up to %v from data that the manifest did not list, which may end with part of an interrupted commit", a.name, info.Clock)
	return nil
}

// findStart notices a prune that the manifest does not know of.
func (a *adoption) findStart(first segmentFile) {
	info := a.info
	text, _, _ := readUnlisted(a.path(""), first)
	begin, _, readable := stream.Peek(text)
	if !readable {
		begin = first.begin + stream.Second
	}
	_, rest, _ := bytes.Cut(text, []byte("\n"))
	_, op, _ := stream.Peek(rest)
	trimmed := readable && op == stream.State
	if info.Pruned != nil {
		trimmed = readable && begin > info.Pruned.Through
	}
	if trimmed || first.number > max(1, info.Oldest) {
		info.Oldest, info.Pruned, info.Sealed = first.number, &Pruned{Through: begin, Before: begin + 1}, nil
		a.report("class %s has no segment before %v, and is taken to be pruned there", a.name, begin)
	}
}

func (a *adoption) sealed(file segmentFile, hasOpen bool) error {
	text, whole, err := readUnlisted(a.path(""), file)
	if err != nil || !whole && hasOpen {
		return err
	}
	a.start(file.begin, text)
	a.scan(text)
	a.info.Open, a.info.Next = nil, file.number+1
	return nil
}

// open takes an open segment up to its last tick, which is where every commit ends.
func (a *adoption) open(file segmentFile) error {
	text, _, err := readUnlisted(a.path(""), file)
	if err != nil {
		return err
	}
	var open segment
	if known := a.info.Open; known != nil && known.name(openSuffix) == file.name {
		open = *known
	} else {
		var s salvage
		if s.split(text, a.classOf(text)); s.checkpoint == nil {
			return nil
		}
		size := int64(len(s.checkpoint))
		begin, _, _ := stream.Peek(text)
		open = segment{Number: file.number, Revision: a.info.Revised.Segments[file.number], Begin: begin, Checkpoint: size, Length: size, Blocks: []block{{Text: size, CRC: checksum(s.checkpoint)}}}
	}
	later := untilLastTick(text[min(open.Length, int64(len(text))):])
	if len(later) == 0 || open.name(openSuffix) != file.name {
		return nil
	}
	open.Blocks = append(slices.Clip(open.Blocks), block{Text: int64(len(later)), CRC: checksum(later)})
	open.Length += int64(len(later))
	a.start(file.begin, text)
	a.scan(text)
	open.Last, _, _ = stream.Peek(later[bytes.LastIndexByte(later[:len(later)-1], '\n')+1:])
	a.info.Open, a.info.Next, a.info.Clock = &open, file.number, open.Last
	return nil
}

// untilLastTick returns the well-formed lines at the start of text, up to the last tick among them.
func untilLastTick(text []byte) []byte {
	var decoder stream.Decoder
	end, offset := 0, 0
	for line := range bytes.Lines(text) {
		e, err := decoder.Decode(line)
		if err != nil || !bytes.HasSuffix(line, []byte("\n")) {
			break
		}
		if offset += len(line); e.Op == stream.Tick {
			end = offset
		}
	}
	return text[:end]
}

// classOf learns a class's name from its keys, since its directory's name may be cut short.
func (a *adoption) classOf(text []byte) string {
	var decoder stream.Decoder
	for line := range bytes.Lines(text) {
		if a.name != "" {
			break
		}
		if e, err := decoder.Decode(line); err == nil && e.Op.HasKey() {
			class, _ := stream.SplitKey(e.Key)
			a.name = strings.Clone(class)
		}
	}
	return a.name
}

func (a *adoption) start(named stream.Time, text []byte) {
	a.grown = true
	a.classOf(text)
	if !a.info.Started {
		begin, _, ok := stream.Peek(text)
		if !ok {
			begin = named
		}
		a.info.Started, a.info.First, a.info.Clock = true, begin, begin
	}
}

// scan moves the clock and the id counter past every line that can be read.
func (a *adoption) scan(text []byte) {
	var decoder stream.Decoder
	for line := range bytes.Lines(text) {
		e, err := decoder.Decode(line)
		if err != nil {
			continue
		}
		a.info.Clock = max(a.info.Clock, e.Time)
		_, id := stream.SplitKey(e.Key)
		if number, err := strconv.ParseInt(id, 10, 32); err == nil {
			a.info.Counter = max(a.info.Counter, number)
		}
	}
}

// notes takes the newest that are whole. Their names count commits, so the count goes on from there.
func (a *adoption) notes() error {
	entries, err := os.ReadDir(a.path(""))
	var newest int64
	if a.info.Notes != nil {
		newest, _ = commitIn(a.info.Notes.File, notesPrefix)
	}
	for _, entry := range entries {
		if commit, ok := commitIn(entry.Name(), notesPrefix); ok && commit > newest {
			if data, _ := os.ReadFile(a.path(entry.Name())); json.Valid(data) {
				newest, a.info.Notes = commit, &notesRef{entry.Name(), checksum(data)}
			}
		}
	}
	a.manifest.Commits = max(a.manifest.Commits, newest)
	return err
}
