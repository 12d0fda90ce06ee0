package extract

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
)

// reading is what an Extractor knows of the source that it is reading.
type reading struct {
	name    string
	file    string // the part being read, if it is a file of a folder
	header  []string
	options input.Options
	isTable bool // it is CSV or TSV
	// HasArrayRows tells that it has rows that are arrays.
	HasArrayRows bool
	parts        partUse
	bad          BadRows
	reply        reply
	ending       ledger.Ending
}

// IsTable reports whether the source that was read last is CSV or TSV.
func (x *Extractor) IsTable() bool { return x.isTable }

// notice says how the input is being read, so one of each kind serves a whole run.
func (x *Extractor) notice(kind, text string) {
	if !x.noticed[kind] {
		x.noticed[kind] = true
		x.warn(fault.Warning{Code: fault.Notice, Kind: kind, Text: x.name + ": " + text})
	}
}

// open passes each part of a source to use, and returns their size.
func (x *Extractor) open(s source.Source, split jsondoc.Split, endless bool, use func(*input.Reader) error) (size int64, err error) {
	x.reading = reading{name: s.Name, options: x.Input, parts: partUse{make([]bool, len(x.ids)), make([]*found, len(x.ids))}}
	if !x.IsNested() {
		x.options.JSON.Split = split
	}
	x.options.JSON.Endless, x.options.Table.Endless = endless, endless
	x.options.JSON.NonFinite = func() { x.notice("NaN", "JSON has no NaN or Infinity, so they are read as null") }
	err = x.converter.Read(s, func(part io.Reader) error {
		if file, ok := part.(source.Part); ok {
			x.file = file.Name
		}
		in, err := input.Open(part, x.options)
		if err != nil {
			return err
		}
		defer in.Close()
		x.isTable = in.JSON == nil
		x.hadTable = x.hadTable || x.isTable
		if x.isTable {
			x.rememberHeader(in.Table.Header())
		}
		err = use(in)
		size += in.Size()
		x.ending = x.ending.Then(endingOf(in))
		return err
	})
	return size, cmp.Or(err, x.checkParts())
}

// rememberHeader keeps the spelling of a table's names, for the tables after it.
func (x *Extractor) rememberHeader(names []string) {
	const mostNames = 500
	x.header = names[:min(len(names), mostNames)]
	known := &x.Input.Table.Known
	for _, name := range x.header {
		if len(*known) < 2*mostNames && !slices.Contains(*known, name) {
			*known = append(*known, name)
		}
	}
}

// Documents passes each document of a source to visit, and returns their size. It gives up at a fault of the
// input. After one of visit it reads on all the same, since damage to the file would be the better explanation.
func (x *Extractor) Documents(s source.Source, visit func(jsondoc.Document) error) (size int64, err error) {
	return x.open(s, jsondoc.SplitLong, false, func(in *input.Reader) (refusal error) {
		for {
			document, err := in.Next()
			switch {
			case errors.Is(err, io.EOF):
				return refusal
			case err != nil && !x.skips(err):
				return err
			case err == nil && refusal == nil:
				refusal = visit(document)
			}
			if errors.Is(refusal, ErrEnough) {
				return refusal
			}
		}
	})
}

// ErrEnough stops the reading of input that nobody wants.
var ErrEnough = errors.New("no more input is wanted")

// Condition returns a test of stored records. It may be used while the Extractor reads.
func (x *Extractor) Condition(flag string, args []string) (holds func(key string, v []byte) (bool, error), err error) {
	f, err := x.newFilter(flag, args...)
	if f == nil {
		return nil, err
	}
	return f.holds, err
}

// Report warns of the paths that look wrong for all that was read.
func (x *Extractor) Report(storedAny bool) {
	x.where.report(x.warn, true)
	x.deleteWhen.report(x.warn, false)
	// A feed may lack a list for a while, and cron mails each warning, so only a likely typo gets one.
	typos := slices.DeleteFunc(slices.Clone(x.unordered), func(s *record.Selector) bool { return x.known.Suggest(s) == "" })
	if storedAny {
		x.known.Report(x.warn, slices.Concat(typos, x.added)...)
	}
}
