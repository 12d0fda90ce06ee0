// Package dbtest helps tests to make databases.
package dbtest

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"math"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/local"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// QuickDisk skips fsync, which only a power cut would show.
type QuickDisk struct{ vfs.RealDisk }

// Sync does nothing.
func (QuickDisk) Sync(string) error { return nil }

// EditManifest changes a directory's manifest without a commit, and removes its receipts.
func EditManifest(path string, edit func(*manifest.Manifest) error) error {
	dir := vfs.Dir{Root: path, Disk: QuickDisk{}}
	m, receipts, err := local.Read(dir)
	if err == nil {
		err = edit(m)
	}
	if err != nil {
		return err
	}
	for _, commit := range receipts {
		err = cmp.Or(err, dir.Remove(manifest.Receipts.Name(commit)))
	}
	content, encodeErr := m.Encode()
	return cmp.Or(err, encodeErr, dir.WriteAt(vfs.ManifestFile, 0, content))
}

// ToFormat1 leaves a directory as the release that wrote format 1 would have.
func ToFormat1(path string) error {
	dir := vfs.Dir{Root: path, Disk: QuickDisk{}}
	return EditManifest(path, func(m *manifest.Manifest) error {
		for name, c := range m.Classes {
			for number := c.Oldest; number < c.Next; number++ {
				err := classlog.Of(dir, m, name).With(number, func(r *segment.Reader) error {
					data, err := rowsOf(r)
					return cmp.Or(err, dir.Remove(c.SegmentFile(number)), dir.WriteAt(c.File(r.Name(segment.Rows)), 0, data))
				})
				if err != nil {
					return err
				}
			}
			c.Sealed, c.DeletedIDs, c.Partial, c.Commits = nil, ledger.DeletedIDs{}, nil, ledger.Commits{}
		}
		m.Format, m.Migrated = segment.Rows, 0
		return nil
	})
}

var packer = sync.OnceValues(func() (*zstd.Encoder, error) { return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)) })

// rowsOf returns a sealed segment as a file of format 1: a zstd frame for each block, and the index.
func rowsOf(r *segment.Reader) (file []byte, err error) {
	encoder, err := packer()
	if err != nil {
		return nil, err
	}
	index := struct {
		Class string `json:"class"`
		segment.Info
	}{r.Class, r.Info}
	index.Blocks = nil
	err = r.EachText(0, math.MaxInt64, func(_ int64, text []byte) error {
		frame := encoder.EncodeAll(text, nil)
		index.Blocks = append(index.Blocks, segment.Block{Text: int64(len(text)), Packed: int64(len(frame)), CRC: segment.Checksum(frame)})
		file = append(file, frame...)
		return nil
	})
	object, encodeErr := json.Marshal(index)
	line, word := segment.Checked(object), binary.LittleEndian.AppendUint32
	file = word(word(file, 0x184D2A50), uint32(len(line)+4))
	return word(append(file, line...), uint32(len(line))), cmp.Or(err, encodeErr)
}
