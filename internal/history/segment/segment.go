// Package segment reads and writes the files of a class's log, one file at a time.
//
// A segment's text is a checkpoint of all the deltas in earlier segments, dated like the last of them, and then
// deltas and ticks. An open segment is that text, and only grows. A sealed one is blocks of columns and an index.
// Sealing keeps every byte of the text at its offset, and no byte is handed out before its checksum is verified.
package segment

import (
	"cmp"
	"hash/crc32"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/stream"
)

// Info describes one segment. The manifest has that of an open one, and a sealed one has its own.
type Info struct {
	Number int         `json:"number"`
	Begin  stream.Time `json:"begin"`
	Last   stream.Time `json:"last"`
	// Checkpoint and Length are offsets in the text: where the deltas start and stop.
	Checkpoint int64   `json:"checkpoint"`
	Length     int64   `json:"length"`
	Blocks     []Block `json:"blocks"`
	// Revision is the commit that last rewrote it, if any did.
	Revision int64 `json:"revision,omitempty"`
	// Snapshot is where a large first instant ends, in a class's first segment while that is open.
	Snapshot int64 `json:"snapshot,omitempty"`
}

// A Block is a run of whole lines under one checksum. None straddles the end of the checkpoint.
type Block struct {
	Text int64 `json:"text"`
	// Packed is its size as stored, in a sealed segment.
	Packed int64  `json:"packed,omitempty"`
	CRC    uint32 `json:"crc"` // of the bytes as stored
	// These are set in a sealed segment of format 2. The times are those of its first and last line.
	Encoding column.Encoding `json:"encoding,omitempty"`
	First    stream.Time     `json:"first,omitempty"`
	Last     stream.Time     `json:"last,omitempty"`
}

// A Placed is a block with its Position in the file and its Offset in the text.
type Placed struct {
	Block
	Position, Offset int64
}

func (b Block) stored() int64 { return cmp.Or(b.Packed, b.Text) }

// Placed returns the blocks with their places.
func (s *Info) Placed() []Placed {
	placed := make([]Placed, len(s.Blocks))
	var position, offset int64
	for i, b := range s.Blocks {
		placed[i] = Placed{b, position, offset}
		position, offset = position+b.stored(), offset+b.Text
	}
	return placed
}

// Extend adds one line to an open segment. Small blocks lose little to damage, and growing ones keep the manifest short.
func (s *Info) Extend(line []byte) {
	if n := len(s.Blocks); n == 0 || s.Length == s.Checkpoint || s.Blocks[n-1].Text >= max(64<<10, s.Length/32) {
		s.Blocks = append(s.Blocks, Block{})
	}
	last := &s.Blocks[len(s.Blocks)-1]
	last.Text, last.CRC = last.Text+int64(len(line)), crc32.Update(last.CRC, castagnoli, line)
	s.Length += int64(len(line))
}

const (
	// LeastFull is the least text of a full segment. Each segment repeats the keys
	// and a checkpoint, but every poll must replay the open one.
	LeastFull = 8 << 20
	// checkpointRatio bounds the part of the disk that checkpoints take.
	checkpointRatio = 4
	// longReplay is enough deltas to slow a poll down. From there on, they need only be as long as the checkpoint.
	longReplay = 64 << 20
)

// Room returns how many more bytes of deltas make the segment full. least replaces LeastFull, unless it is 0.
func (s *Info) Room(least int64) int64 {
	start := max(s.Checkpoint, s.Snapshot)
	full := max(cmp.Or(least, LeastFull), min(checkpointRatio*start, max(longReplay, start)))
	return full - (s.Length - start)
}
