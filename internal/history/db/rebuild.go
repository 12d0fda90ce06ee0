package db

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

// rebuildManifest is the last resort, for when both copies are gone. The logs
// come back from their files; the rest of what the manifest knew does not.
func (r *repair) rebuildManifest() error {
	r.manifest = newManifest()
	entries, err := os.ReadDir(r.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry.Name(), ".")
		files, _ := listSegments(filepath.Join(r.dir, entry.Name()))
		if len(files) == 0 {
			continue
		}
		info := &ClassInfo{Dir: entry.Name(), Oldest: files[0].number, Next: files[0].number}
		info.First = stream.MaxTime
		for _, file := range files {
			if err := r.adopt(name, info, file); err != nil {
				return err
			}
		}
		if err := r.adoptNotes(info); err != nil {
			return err
		}
		if info.Oldest > 1 {
			info.Pruned = &Pruned{info.First, info.First + 1}
		}
		r.manifest.Classes[name] = info
	}
	r.report("the manifest is rebuilt from the segments; open ones could not be verified, and rules, shares, feeds and gaps are forgotten")
	return nil
}

// adopt adds one file to a class. It takes an open segment up to its last tick.
func (r *repair) adopt(class string, info *ClassInfo, file segmentFile) error {
	path := filepath.Join(r.dir, info.Dir, file.name)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if file.sealed {
		text, info.Open, info.Next = wholeFrames(text), nil, file.number+1
	} else if err := r.setAside(&Damage{File: path, Reason: "has no checksum without the manifest"}, path); err != nil {
		return err
	}
	var s salvage
	if s.split(text, class); s.checkpoint == nil {
		return nil
	}
	begin, _, _ := stream.Peek(s.checkpoint)
	deltas, last := wholeInstants(s.deltas), begin
	if file.sealed {
		deltas = s.deltas
	}
	var decoder stream.Decoder
	for line := range bytes.Lines(text[:len(s.checkpoint)+len(deltas)]) {
		if e, err := decoder.Decode(line); err == nil {
			_, id := stream.SplitKey(e.Key)
			number, _ := strconv.ParseInt(id, 10, 32) // so that the counter gives out no id again
			last, info.Counter = e.Time, max(info.Counter, number)
		}
	}
	info.Started, info.First, info.Clock = true, min(info.First, begin), last
	if !file.sealed {
		info.Next, info.Open = file.number, &segment{
			Number: file.number, Begin: begin, Last: last, Checkpoint: int64(len(s.checkpoint)), Length: int64(len(s.checkpoint) + len(deltas)),
			Blocks: []block{{Text: int64(len(s.checkpoint)), CRC: checksum(s.checkpoint)}, {Text: int64(len(deltas)), CRC: checksum(deltas)}},
		}
	}
	return nil
}

// adoptNotes takes the newest notes that are whole. Their names count commits, so the count goes on from there.
func (r *repair) adoptNotes(info *ClassInfo) error {
	entries, err := os.ReadDir(filepath.Join(r.dir, info.Dir))
	newest := int64(0)
	for _, entry := range entries {
		digits, isNotes := strings.CutPrefix(strings.TrimSuffix(entry.Name(), ".json"), notesPrefix)
		if !isNotes {
			continue
		}
		path := filepath.Join(r.dir, info.Dir, entry.Name())
		if err := r.setAside(&Damage{File: path, Reason: "has no checksum without the manifest"}, path); err != nil {
			return err
		}
		commit, _ := strconv.ParseInt(digits, 10, 64)
		if data, _ := os.ReadFile(path); commit > newest && json.Valid(data) {
			newest, info.Notes = commit, &notesRef{entry.Name(), checksum(data)}
		}
	}
	r.manifest.Commits = max(r.manifest.Commits, newest)
	return err
}
