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
	items []item
	size  int64
	time  *stream.Time // nil means the time at which it is stored
}

// read passes the documents of an origin to use, and returns their size.
func (x *extractor) read(o Origin, endless bool, use func(source *input.Source) error) (size int64, err error) {
	in, err := o.open()
	if err != nil {
		return 0, err
	}
	options := x.Input
	options.Endless = endless
	source, err := input.Open(in, options)
	if err == nil {
		err = use(source)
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

// snapshot keeps one item for each key, and nothing of the other documents.
func (x *extractor) snapshot(o Origin) (_ *snapshot, err error) {
	if len(x.IDs) == 0 {
		return nil, x.suggestIDs(o)
	}
	s := &snapshot{Origin: o, items: make([]item, 0, x.lastCount)}
	places, dates := make(map[string]int, x.lastCount), dater{extractor: x}
	take := func(f found) error {
		it, err := x.identify(f)
		if err != nil || !x.Shard.Has(it.key) {
			return err
		}
		if earlier, repeated := places[it.key]; repeated && it.key != "" {
			return x.resolveDuplicate(&s.items[earlier], it)
		}
		places[it.key], s.items = len(s.items), append(s.items, it)
		return nil
	}
	s.size, err = x.eachDocument(o, func(document input.Document) error {
		dates.see(document)
		return x.find(document, take)
	})
	if err != nil {
		return nil, err
	}
	x.lastCount = len(s.items)
	if s.time, err = dates.timeOf(o); err != nil {
		return nil, err
	}
	return s, x.precheck(s)
}

// precheck refuses what it can without the database, which is then not even created.
func (x *extractor) precheck(s *snapshot) (err error) {
	if s.time != nil {
		err = ledger.CheckNotFuture(*s.time)
	}
	for i := 0; i < len(s.items) && err == nil && x.Rules != nil && !x.Patch && !x.makesIDs(); i++ {
		s.items[i].attrs, err = ledger.Split(x.Rules, s.items[i].key, s.items[i].value)
	}
	return err
}

func (x *extractor) resolveDuplicate(earlier *item, later item) error {
	switch {
	case x.Duplicates == "last":
		*earlier = later
	case x.Duplicates == "" && !value.Equal(earlier.value, later.value):
		_, id := stream.SplitKey(later.key)
		return fmt.Errorf("%v and %v differ, but both have the id %.80q; add another --id, or choose with --duplicates first or last",
			earlier.place, later.place, id)
	}
	return nil
}
