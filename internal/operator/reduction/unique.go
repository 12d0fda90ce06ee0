package reduction

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
)

func init() {
	register(Reducer{
		Name: "UNIQUE", Help: "the distinct values, as a sorted list",
		overTime: shared[Tally]((*distinct).result), overRecords: shared[Summary]((*distinct).result),
	})
	register(Reducer{
		Name: "CNT_DISTINCT", Additive: true, Help: "the number of distinct values",
		overTime: shared[Tally]((*distinct).size), overRecords: shared[Summary]((*distinct).size),
	})
}

type distinct struct {
	labels map[string]*Label
	// list is the result, or absent if a label has changed since that was made.
	list value.Value
}

func (d *distinct) isBag() {}

func (d *distinct) count(v value.Value, sign int64) {
	var room [32]byte
	key := v.AppendKey(room[:0])
	l := d.labels[string(key)]
	if l == nil {
		l = d.insert(string(key))
	}
	texts, others := l.texts > 0, l.others > 0
	l.Count(v, sign)
	if texts != (l.texts > 0) || others != (l.others > 0) {
		d.list = value.Value{}
	}
	if l.texts+l.others == 0 {
		delete(d.labels, l.key)
	}
}

func (d *distinct) insert(key string) *Label {
	if d.labels == nil {
		d.labels = map[string]*Label{}
	}
	l := &Label{key: key}
	d.labels[key] = l
	return l
}

func (d *distinct) Add(run *Run) {
	for i := range run.Stays {
		if stay := &run.Stays[i]; stay.isSample() {
			d.count(stay.Value, 1)
		}
	}
}

func (d *distinct) Merge(later Tally) {
	for key, other := range later.(*distinct).labels {
		l := d.labels[key]
		if l == nil {
			l = d.insert(key)
		}
		l.Merge(*other, 1)
	}
	d.list = value.Value{}
}

func (d *distinct) Reset() {
	clear(d.labels)
	d.list = value.Value{}
}

func (d *distinct) Change(_ int, from, to *Item) {
	if to.Kind != Missing {
		d.count(to.Value, 1)
	}
	if from.Kind != Missing {
		d.count(from.Value, -1)
	}
}

func (d *distinct) AppendPart(dst []value.Value) []value.Value {
	for _, element := range value.Children(d.result(nil).JSON()) {
		dst = append(dst, value.Of(element))
	}
	return dst
}

func (d *distinct) Combine(_ int, part []value.Value, sign int64) bool {
	for _, v := range part {
		d.count(v, sign)
	}
	return true
}

func (d *distinct) size(*Span) value.Value { return value.Int(int64(len(d.labels))) }

func (d *distinct) result(*Span) value.Value {
	if len(d.labels) == 0 || !d.list.IsMissing() {
		return d.list
	}
	type element struct {
		value.Ranked
		json []byte
	}
	elements := make([]element, 0, len(d.labels))
	for _, l := range d.labels {
		v := l.value()
		elements = append(elements, element{v.Ranked(), v.JSON()})
	}
	slices.SortFunc(elements, func(a, b element) int { return a.Compare(b.Ranked) })
	texts := make([][]byte, len(elements))
	for i := range elements {
		texts[i] = elements[i].json
	}
	d.list = value.Of(value.List(texts))
	return d.list
}
