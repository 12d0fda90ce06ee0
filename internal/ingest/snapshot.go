package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A snapshot is one input, read and checked as far as that needs no database.
type snapshot struct {
	Origin
	listing
	size int64
	time *stream.Time // nil means the time at which it is stored
	// timeAgain is time's second moment, if that is a local time that the clocks repeat.
	timeAgain *stream.Time
	// gone has the keys that partial input deletes. A snapshot is incomplete if it has skipped a row.
	gone       []string
	incomplete bool
	footer     footer
}

// read passes the documents of an origin to use, and returns their size.
func (x *extractor) read(o Origin, endless bool, use func(source *input.Source) error) (size int64, err error) {
	in, err := o.open()
	if err != nil {
		return 0, err
	}
	options := x.inputOptions(o, endless)
	// A bad array is skipped whole, so its elements cannot be passed on before its end.
	options.Elements = x.events != nil && len(x.IDs) > 0 && !x.isNested() && !endless && !x.SkipBad
	source, err := input.Open(in, options)
	if err == nil {
		x.inTable, x.inArrays = source.Table, false
		x.parts.begin(len(x.ids), source.Table)
		err = cmp.Or(use(source), x.checkParts())
		size = source.Size()
		source.Close()
	}
	return size, cmp.Or(in.Close(), err)
}

// eachDocument gives up at a fault of the input. After one of visit it reads on
// all the same, since damage to the file would be the better explanation.
func (x *extractor) eachDocument(o Origin, visit func(input.Document) error) (size int64, err error) {
	return x.read(o, false, func(source *input.Source) (refusal error) {
		for {
			document, err := source.Next()
			switch {
			case errors.Is(err, io.EOF):
				return refusal
			case err != nil:
				return err
			case refusal == nil:
				refusal = visit(document)
			}
		}
	})
}

// snapshot keeps one row for each key, and nothing of the other documents.
func (x *extractor) snapshot(o Origin) (_ *snapshot, err error) {
	s, dates := &snapshot{Origin: o}, dater{extractor: x}
	if x.ClassFrom != "" {
		s.byClass = map[string][]keyedRow{}
	}
	var last item
	gone := map[string]bool{}
	take := func(f found) error {
		it, wanted, err := x.sift(f)
		if err != nil || !x.Shard.Has(it.key) {
			last = item{}
			return x.ignored.Conceal(err, f.value)
		}
		if !wanted || it.gone {
			if last = (item{}); it.gone || x.Upsert && it.key != "" {
				gone[it.key] = gone[it.key] || it.gone
			}
			return nil
		}
		last = it
		if earlier, isNew := s.add(&it); !isNew {
			return x.resolveDuplicate(s, earlier, &it)
		}
		return nil
	}
	s.size, err = x.eachDocument(o, func(document input.Document) error {
		dates.see(document)
		return x.find(document, take)
	})
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(x.checkIgnored(), s.setGone(gone)); err != nil {
		return nil, err
	}
	if (x.inTable || x.inArrays) && last.place.value != nil {
		s.footer = x.footerOf(&last)
	}
	s.incomplete = x.badRows.count > 0
	x.noteBadRows(o)
	if err := dates.date(s); err != nil {
		return nil, err
	}
	return s, x.precheck(s)
}

// precheck refuses what it can without the database, which is then not even created.
func (x *extractor) precheck(s *snapshot) (err error) {
	if s.time != nil {
		err = ledger.CheckNotFuture(*s.time)
	}
	if err != nil || x.Rules == nil || x.Patch || x.makesIDs() {
		return err
	}
	const mostKeptSplit = 100_000 // the attributes of a short record take several times its size
	for key, r := range s.rows.All() {
		if x.Rules.ByField(r.class) && ledger.IsSmall(key, r.value) {
			continue
		}
		attrs, err := ledger.Split(x.Rules, key, r.value)
		if err != nil {
			return err
		}
		if s.rows.Len() <= mostKeptSplit {
			r.attrs = new(attrs)
		}
	}
	return nil
}

func (x *extractor) resolveDuplicate(s *snapshot, earlier *row, later *item) error {
	switch {
	case x.Duplicates == "last":
		s.fill(earlier, later)
	case x.Duplicates == "" && !value.Equal(earlier.value, later.value):
		_, id := stream.SplitKey(later.key)
		return fmt.Errorf("%v and %v differ, but both have the id %.80q; add another --id, or choose with --duplicates first or last",
			earlier.place(), later.place, id)
	}
	return nil
}
