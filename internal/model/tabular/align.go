package tabular

import (
	"bufio"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// widest is as far as a column grows; one long cell should not push the rest off the screen.
const widest = 60

// An aligner pads lines of tsv into columns. Numbers go to the right.
type aligner struct {
	out  *bufio.Writer
	live bool

	spool   spool.Spool
	widths  []int
	textual []bool
}

func split(line string) []string { return strings.Split(strings.TrimSuffix(line, "\n"), "\t") }

func (a *aligner) add(line []byte, cells []stream.Attr, header bool) error {
	texts := split(string(line))
	if a.widths == nil {
		a.widths, a.textual = make([]int, len(texts)), make([]bool, len(texts))
	}
	for i, text := range texts {
		a.widths[i] = max(a.widths[i], min(widest, uniseg.StringWidth(text)))
		kind := value.KindOf(cells[i].Value)
		a.textual[i] = a.textual[i] || a.live || !header && kind > value.Null && kind != value.Number
	}
	if a.live {
		return a.print(texts)
	}
	_, err := a.spool.Write(line)
	return err
}

func (a *aligner) finish() error {
	defer a.spool.Close()
	lines := bufio.NewScanner(a.spool.Reader())
	lines.Buffer(nil, 8*stream.MaxLine)
	for lines.Scan() {
		if err := a.print(split(lines.Text())); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (a *aligner) print(texts []string) error {
	for i, text := range texts {
		padding := strings.Repeat(" ", max(0, a.widths[i]-uniseg.StringWidth(text)))
		if a.textual[i] {
			texts[i] = text + padding
		} else {
			texts[i] = padding + text
		}
	}
	_, err := a.out.WriteString(strings.TrimRight(strings.Join(texts, "  "), " ") + "\n")
	return err
}
