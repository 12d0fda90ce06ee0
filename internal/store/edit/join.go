package edit

import (
	"context"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A Join reads paths that go on through references: where user is "USER:7",
// user.Name is the Name of that record.
type Join struct {
	editor   Editor
	classes  map[string]string // by the path that holds bare ids
	blocks   map[string]*store.Block
	dangling []string
	known    record.Names
}

// NewJoin takes arguments of the form PATH=Class, each of which says that a
// path holds the bare ids of a class.
func NewJoin(c Editor, refs []string) (*Join, error) {
	j := &Join{editor: c, classes: map[string]string{}, blocks: map[string]*store.Block{}}
	for _, ref := range refs {
		split := strings.LastIndexByte(ref, '=')
		if split < 1 || !stream.ValidClass(ref[split+1:]) {
			return nil, fault.Usage("%q does not say what a path refers to; write PATH=Class, such as user=USER", ref)
		}
		path, err := record.ParseSelector(ref[:split])
		if err != nil {
			return nil, err
		}
		j.classes[path.Path().String()] = ref[split+1:]
	}
	return j, nil
}

// Print prints a row for each place: its key, its score and the fields.
func (j *Join) Print(ctx context.Context, ranking store.Ranking, fields []*record.Selector, out *tabular.Printer) error {
	names := []string{"key", ranking.Column}
	var extra []*record.Selector
	for _, field := range fields {
		if !slices.Contains(names, field.Text) {
			names, extra = append(names, field.Text), append(extra, field)
		}
	}
	if err := out.Header(names); err != nil {
		return err
	}
	found := map[*record.Selector]bool{}
	for _, place := range ranking.Places {
		row := []stream.Attr{{Name: "key", Value: jsontext.Quote(place.Key)}, {Name: ranking.Column, Value: place.Score}}
		for _, field := range extra {
			v, err := j.read(ctx, place, field)
			if err != nil {
				return err
			}
			row, found[field] = append(row, stream.Attr{Name: field.Text, Value: value.Canonical(v)}), found[field] || v != nil
		}
		if err := out.Row(row); err != nil {
			return err
		}
	}
	if len(ranking.Places) > 0 {
		defer j.report(slices.DeleteFunc(extra, func(field *record.Selector) bool { return found[field] }))
	}
	return out.Close()
}

// read returns what field selects in a place's record or beyond it, or nil.
func (j *Join) read(ctx context.Context, place store.Place, field *record.Selector) ([]byte, error) {
	if place.Block != nil {
		j.blocks[place.Key] = place.Block
	}
	block, err := j.block(ctx, place.Key)
	if block == nil {
		return nil, err
	}
	if v, err := field.Read(block.Record); v != nil || err != nil {
		return v, err
	}
	for _, path := range field.Paths() {
		if v, err := j.follow(ctx, block, path); v != nil || err != nil {
			return v, err
		}
	}
	return nil, nil
}

func (j *Join) follow(ctx context.Context, block *store.Block, path stream.Path) ([]byte, error) {
	v, err := block.Value()
	if err != nil {
		return nil, err
	}
	j.known.Learn("", v)
	for i := range path {
		if key, ok := j.target(path[:i], v); ok {
			if block, err = j.block(ctx, key); block == nil {
				return nil, err
			}
			if v, err = block.Value(); err != nil {
				return nil, err
			}
			j.known.Learn(path[:i].String(), v)
		}
		v = value.Get(v, path[i:i+1])
	}
	return v, nil
}

// target returns the key that the value at a path refers to.
func (j *Join) target(at stream.Path, v []byte) (key string, ok bool) {
	class, declared := j.classes[at.String()]
	if kind := value.KindOf(v); !declared || kind != value.String && kind != value.Number {
		return keyIn(v)
	}
	id := string(value.Text(v))
	if strings.HasPrefix(id, class+":") {
		return keyIn(v)
	}
	return stream.JoinKey(class, id), id != ""
}

func (j *Join) block(ctx context.Context, key string) (block *store.Block, err error) {
	block, seen := j.blocks[key]
	if seen {
		return block, nil
	}
	if stream.ValidKey(key) {
		if block, err = j.editor.read(ctx, key); err != nil {
			return nil, err
		}
	}
	if j.blocks[key] = block; block == nil {
		j.dangling = append(j.dangling, key)
	}
	return block, nil
}

// report warns of dangling references, and of the fields that no row had.
func (j *Join) report(empty []*record.Selector) {
	j.editor.warnDangling(j.dangling)
	for _, field := range empty {
		hint := j.known.Suggest(field)
		if path := field.Path(); len(path) > 1 && len(j.classes) == 0 {
			hint = "; check the name, or if " + path[:len(path)-1].String() + " holds an id, name its class with --ref"
		}
		j.editor.Warn.Printf("no record has %s%s", field.Text, hint)
	}
}
