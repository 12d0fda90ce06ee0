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

// A journal keeps the steps of every record on disk. An entry is the time, the value,
// the key's length and the digits' length, eight bytes each, and then the key and the digits.
type journal struct {
	spool spool.Spool
	entry []byte
}

func (j *journal) add(key string, step Step) error {
	j.entry = j.entry[:0]
	for _, word := range []uint64{uint64(step.Time), math.Float64bits(step.Value), uint64(len(key)), uint64(len(step.Digits))} {
		j.entry = binary.LittleEndian.AppendUint64(j.entry, word)
	}
	j.entry = append(append(j.entry, key...), step.Digits...)
	_, err := j.spool.Write(j.entry)
	return err
}

// lines reads back the steps of the given keys, and frees the disk. It thins a line that has more than detail steps.
func (j *journal) lines(keys []string, chart *Chart, detail int) (lines []Line, err error) {
	defer j.spool.Close()
	wanted := map[string]*thinner{}
	for _, key := range keys {
		wanted[key] = &thinner{detail: detail}
	}
	in := bufio.NewReader(j.spool.Reader())
	var head [32]byte
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(head[8*i:]) }
	var text []byte
	for {
		if _, err := io.ReadFull(in, head[:]); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		length := int(word(2) + word(3))
		text = slices.Grow(text[:0], length)[:length]
		if _, err := io.ReadFull(in, text); err != nil {
			return nil, err
		}
		if line := wanted[string(text[:word(2)])]; line != nil {
			step := Step{stream.Time(word(0)), math.Float64frombits(word(1)), string(text[word(2):])}
			line.add(int(chart.x(step.Time)*sliversPerChart), step)
		}
	}
	for _, key := range keys {
		lines = append(lines, wanted[key].line(key))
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

	// all has every step, as long as they number no more than detail.
	all           []Step
	added, detail int
}

func (t *thinner) line(label string) Line {
	if t.added <= t.detail {
		return Line{Label: label, Steps: t.all}
	}
	t.endSliver()
	return Line{Label: label, Steps: t.steps, Thinned: len(t.steps) < t.added}
}

func (t *thinner) add(sliver int, step Step) {
	if t.added++; t.added <= t.detail {
		t.all = append(t.all, step)
	}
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
	t.steps, t.held = append(t.steps, slices.CompactFunc(t.held, sameStep)...), t.held[:0]
}

func sameStep(a, b Step) bool { return a.Time == b.Time && a.sameValue(b) }
