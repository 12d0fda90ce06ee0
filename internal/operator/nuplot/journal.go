package nuplot

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/stream"
)

// A journal keeps the steps of every record on disk. An entry is the time, the
// value and the key's length, eight bytes each, and then the key.
type journal struct {
	spool spool.Spool
	entry []byte
}

func (j *journal) add(key string, step Step) error {
	j.entry = binary.LittleEndian.AppendUint64(j.entry[:0], uint64(step.Time))
	j.entry = binary.LittleEndian.AppendUint64(j.entry, math.Float64bits(step.Value))
	j.entry = binary.LittleEndian.AppendUint64(j.entry, uint64(len(key)))
	j.entry = append(j.entry, key...)
	_, err := j.spool.Write(j.entry)
	return err
}

// lines reads back the steps of the given keys, thinned for the chart, and frees the disk.
func (j *journal) lines(keys []string, chart *Chart) (lines []Line, err error) {
	defer j.spool.Close()
	wanted := map[string]*thinner{}
	for _, key := range keys {
		wanted[key] = &thinner{}
	}
	in := bufio.NewReader(j.spool.Reader())
	var head [24]byte
	var key []byte
	for {
		if _, err := io.ReadFull(in, head[:]); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		length := int(binary.LittleEndian.Uint64(head[16:]))
		key = slices.Grow(key[:0], length)[:length]
		if _, err := io.ReadFull(in, key); err != nil {
			return nil, err
		}
		if line := wanted[string(key)]; line != nil {
			step := Step{stream.Time(binary.LittleEndian.Uint64(head[:])), math.Float64frombits(binary.LittleEndian.Uint64(head[8:]))}
			line.add(int(chart.x(step.Time)*sliversPerChart), step)
		}
	}
	for _, key := range keys {
		wanted[key].endSliver()
		lines = append(lines, Line{key, wanted[key].steps})
	}
	return lines, nil
}

// sliversPerChart is more than a chart usually has pixels.
const sliversPerChart = 2000

// A thinner keeps the first, lowest, highest and last step in each sliver of
// the time axis. That bounds a line's size, and never loses a spike.
type thinner struct {
	steps  []Step
	sliver int
	held   []Step // empty, or those four
}

func (t *thinner) add(sliver int, step Step) {
	if sliver != t.sliver {
		t.endSliver()
		t.sliver = sliver
	}
	if len(t.held) == 0 {
		t.held = append(t.held, step, step, step, step)
	}
	lowest, highest, last := &t.held[1], &t.held[2], &t.held[3]
	if step.Value < lowest.Value || lowest.isGap() {
		*lowest = step
	}
	if step.Value > highest.Value || highest.isGap() {
		*highest = step
	}
	*last = step
}

func (t *thinner) endSliver() {
	slices.SortStableFunc(t.held, func(a, b Step) int { return cmp.Compare(a.Time, b.Time) })
	t.steps, t.held = append(t.steps, slices.Compact(t.held)...), t.held[:0]
}
