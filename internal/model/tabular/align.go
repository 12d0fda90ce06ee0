package tabular

import (
	"bufio"
	"bytes"
	"iter"

	"github.com/rivo/uniseg"

	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// widest is as far as a column grows; one long cell should not push the rest off the screen.
const widest = 60

// An aligner pads lines of tsv into columns. Numbers go to the right.
type aligner struct {
	out  *bufio.Writer
	live bool

	spool   spool.Spool
	widths  []uint8
	textual []bool
}

// cellsOf yields the cells of a line, without copying them.
func cellsOf(line []byte) iter.Seq[[]byte] {
	return bytes.SplitSeq(bytes.TrimSuffix(line, []byte("\n")), []byte("\t"))
}

// width returns the columns of a terminal that text takes, up to widest.
func width(text []byte) (total int) {
	for state := -1; len(text) > 0 && total < widest; {
		var w int
		_, text, w, state = uniseg.FirstGraphemeCluster(text, state)
		total += w
	}
	return min(total, widest)
}

func (a *aligner) add(line []byte, cells []flow.Attr, header bool) error {
	if a.widths == nil {
		a.widths, a.textual = make([]uint8, len(cells)), make([]bool, len(cells))
	}
	i := 0
	for text := range cellsOf(line) {
		a.widths[i] = max(a.widths[i], uint8(width(text)))
		kind := cells[i].Value.Kind()
		a.textual[i] = a.textual[i] || a.live || !header && kind > value.Null && kind != value.Number
		i++
	}
	if a.live {
		return a.print(line)
	}
	_, err := a.spool.Write(line)
	return err
}

func (a *aligner) finish() error {
	defer a.spool.Close()
	for line, err := range a.spool.Lines() {
		if err == nil {
			err = a.print(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// print holds spaces back until text follows them, so that no line ends in one.
func (a *aligner) print(line []byte) error {
	i, spaces := 0, 0
	for text := range cellsOf(line) {
		padding := int(a.widths[i]) - width(text)
		if !a.textual[i] {
			spaces, padding = spaces+padding, 0
		}
		trimmed := bytes.TrimRight(text, " ")
		for ; spaces > 0 && len(trimmed) > 0; spaces-- {
			a.out.WriteByte(' ')
		}
		a.out.Write(trimmed)
		i, spaces = i+1, spaces+len(text)-len(trimmed)+padding+len("  ")
	}
	return a.out.WriteByte('\n')
}
