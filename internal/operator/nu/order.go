package nu

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An order applies --order and --limit to the rows on their way to the table.
type order struct {
	keys []orderKey
	// room is how many more rows the table takes.
	room  int
	held  []heldRow
	table *table
}

type orderKey struct {
	column
	descending bool
}

type heldRow struct {
	at     stream.Time
	op     stream.Op
	key    string
	cells  []stream.Attr
	places []place // one for each orderKey
}

// A place is a value, made ready for comparing.
type place struct {
	tier   int
	number number.Number
	value  []byte
}

func newOrder(options Options, table *table) (*order, error) {
	o := &order{room: math.MaxInt, table: table}
	if options.Limit != nil {
		o.room = *options.Limit
	}
	for _, text := range options.Order {
		descending := false
		if i := strings.LastIndexByte(text, ','); i >= 0 {
			if descending = strings.EqualFold(text[i:], ",DESC"); descending || strings.EqualFold(text[i:], ",ASC") {
				text = text[:i]
			}
		}
		c, err := parseColumn(text)
		if err != nil {
			return nil, err
		}
		o.keys = append(o.keys, orderKey{c, descending})
	}
	return o, nil
}

// row takes a row's cells, followed by a value for each key. It may keep them.
func (o *order) row(at stream.Time, op stream.Op, key string, values []stream.Attr) error {
	switch {
	case o.room == 0:
		return nil
	case o.keys == nil:
		o.room--
		return o.table.row(at, op, key, values)
	}
	shown := len(values) - len(o.keys)
	places := make([]place, len(o.keys))
	for i, k := range o.keys {
		switch k.kind {
		case timeColumn:
			places[i] = placeOf(at.AppendSeconds(nil))
		case opColumn:
			places[i] = placeOf(jsontext.Quote(op.String()))
		default:
			places[i] = placeOf(values[shown+i].Value)
		}
	}
	if o.held = append(o.held, heldRow{at, op, key, values[:shown], places}); len(o.held)/2 > o.room {
		o.keepFirst()
	}
	return nil
}

func placeOf(v []byte) place {
	if n, ok := value.Numeric(v); ok {
		return place{tier: numericTier, number: n}
	}
	if value.IsMissing(v) {
		return place{tier: missingTier}
	}
	// As text, times would be out of order where their offsets or their numbers of decimals differ.
	if value.KindOf(v) == value.String && len(v) > len(time.DateTime) && v[len(`"2006-01-02`)] == 'T' {
		if t, err := time.Parse(time.RFC3339, string(jsontext.Unquote(v))); err == nil {
			v = sortable(t)
		}
	}
	return place{tier: otherTier, value: sortableIfDate(v)}
}

func sortable(t time.Time) []byte {
	return jsontext.Quote(t.UTC().Format("2006-01-02T15:04:05.000000000"))
}

// sortableIfDate spells a {"$date":…} as text that is in the order of time.
func sortableIfDate(v []byte) []byte {
	if t, ok := clock.FromWrapper(v); ok {
		return sortable(t.In(time.UTC))
	}
	return v
}

// keepFirst orders the held rows, and drops those for which the table has no room.
func (o *order) keepFirst() {
	slices.SortStableFunc(o.held, func(a, b heldRow) int {
		for i, k := range o.keys {
			if order := k.compare(a.places[i], b.places[i]); order != 0 {
				return order
			}
		}
		return 0
	})
	o.held = o.held[:min(len(o.held), o.room)]
}

func (k orderKey) compare(a, b place) int {
	order := cmp.Compare(a.tier, b.tier)
	switch {
	case a.tier == missingTier || b.tier == missingTier:
		return order // last in both directions
	case order != 0:
	case a.tier == numericTier:
		order = a.number.Cmp(b.number)
	default:
		order = value.Compare(a.value, b.value)
	}
	if k.descending {
		return -order
	}
	return order
}

func (o *order) end() error {
	o.keepFirst()
	for _, r := range o.held {
		if err := o.table.row(r.at, r.op, r.key, r.cells); err != nil {
			return err
		}
	}
	return nil
}
