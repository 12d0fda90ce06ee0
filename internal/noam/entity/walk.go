package entity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A Route says which relations a Walk follows.
type Route struct {
	Start    string
	Kinds    []string // none means all
	Depth    int
	Backward bool
	// History asks for the result of every instant, and not only the last.
	History bool
}

// A Walk writes the entities that can be reached from one, each with its
// distance and its number of shortest paths.
type Walk struct {
	Route
	out  stream.Sink
	warn fault.Warn

	begin    *stream.Event
	records  record.Table
	visited  map[string]*entity // all that the last walk looked at; nil for a key without a record
	outdated bool
	settler  record.Settler
	mirror   *record.Mirror

	sawStart bool
	followed map[string]bool // kinds
	dangling int             // the most that one walk met
	example  string
}

// NewWalk returns a Walk that writes to out.
func NewWalk(route Route, out stream.Sink, warn fault.Warn) (*Walk, error) {
	if err := fault.CheckKey(route.Start); err != nil {
		return nil, err
	}
	if route.Depth < 1 {
		return nil, fault.Usage("--depth counts relations, so it must be at least 1")
	}
	return &Walk{
		Route: route, out: out, warn: warn,
		records: record.Table{}, outdated: true, mirror: record.NewMirror(out), followed: map[string]bool{},
	}, nil
}

func (w *Walk) Write(e *stream.Event) error {
	if w.History {
		if err := w.settler.Next(e, w.walk); err != nil {
			return err
		}
	}
	switch {
	case e.Op.HasKey():
		w.records.Apply(e)
		if _, matters := w.visited[e.Key]; matters {
			delete(w.visited, e.Key)
			w.outdated = true
		}
		return nil
	case e.Op == stream.End:
		return w.finish(e)
	case w.History:
		return w.out.Write(e)
	case e.Op == stream.Begin:
		w.begin = e.Clone()
	}
	return nil
}

func (w *Walk) finish(end *stream.Event) error {
	if !w.History {
		w.begin.Time = end.Time
		if err := w.out.Write(w.begin); err != nil {
			return err
		}
		if err := w.walk(&stream.Event{Time: end.Time, Op: stream.State}); err != nil {
			return err
		}
	}
	if !w.sawStart {
		return fmt.Errorf("there is no entity %s to start from%s", w.Start, fault.Suggest(w.Start, slices.Collect(maps.Keys(w.records))))
	}
	if start := w.visited[w.Start]; start != nil && start.Invalidated {
		w.warn.Printf("%s is invalidated, so it reaches nothing", w.Start)
	}
	if w.dangling > 0 {
		w.warn.Printf("passed over %s, such as %s", fault.Count(w.dangling, "dangling reference"), w.example)
	}
	if err := w.warnOfUnknownKinds(); err != nil {
		return err
	}
	return w.out.Write(end)
}

func (w *Walk) warnOfUnknownKinds() error {
	unknown := slices.DeleteFunc(slices.Clone(w.Kinds), func(kind string) bool { return w.followed[kind] })
	known := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(w.records)) {
		if unknown = slices.DeleteFunc(unknown, func(kind string) bool { return known[kind] }); len(unknown) == 0 {
			break
		}
		e, err := parse(w.records[key])
		if err != nil {
			return err
		}
		for _, r := range e.Relations {
			known[r.Kind] = true
		}
	}
	for _, kind := range unknown {
		if !known[kind] {
			w.warn.Printf("no entity has a relation of kind %s%s", kind, fault.Suggest(kind, slices.Collect(maps.Keys(known))))
		}
	}
	return nil
}

type arrival struct {
	distance int
	paths    number.Number // which outgrows an int64 in 63 steps
}

func (w *Walk) walk(cause *stream.Event) error {
	if !w.outdated {
		return nil
	}
	reached, err := w.search()
	if err != nil {
		return err
	}
	w.outdated = false
	for _, key := range slices.Sorted(maps.Keys(w.mirror.Live)) {
		if _, stays := reached[key]; !stays {
			if err := w.mirror.Delete(cause.Time, key); err != nil {
				return err
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(reached)) {
		if err := w.mirror.Follow(cause, key, []stream.Attr{
			{Name: "distance", Value: strconv.AppendInt(nil, int64(reached[key].distance), 10)},
			{Name: "paths", Value: reached[key].paths.Append(nil)},
			{Name: "data", Value: w.visited[key].Data},
		}); err != nil {
			return err
		}
	}
	return nil
}

// search goes breadth first, so a cycle only leads back to what is already reached.
func (w *Walk) search() (map[string]arrival, error) {
	known := w.visited
	w.visited = map[string]*entity{}
	start, err := w.visit(w.Start, known)
	if w.sawStart = w.sawStart || start != nil; start == nil || start.Invalidated {
		return nil, err
	}
	reached, dangling := map[string]arrival{w.Start: {0, number.Int(1)}}, 0
	for queue := []string{w.Start}; len(queue) > 0 && reached[queue[0]].distance < w.Depth; queue = queue[1:] {
		from := reached[queue[0]]
		for _, key := range w.neighbours(w.visited[queue[0]]) {
			target, err := w.visit(key, known)
			if err != nil {
				return nil, err
			}
			before, again := reached[key]
			switch {
			case target == nil || target.Invalidated:
				dangling, w.example = dangling+1, key+" in "+queue[0]
			case !again:
				reached[key], queue = arrival{from.distance + 1, from.paths}, append(queue, key)
			case before.distance > from.distance:
				reached[key] = arrival{before.distance, before.paths.Add(from.paths)}
			}
		}
	}
	w.dangling = max(w.dangling, dangling)
	delete(reached, w.Start)
	return reached, nil
}

// visit parses an entity, unless this walk or the last one has.
func (w *Walk) visit(key string, known map[string]*entity) (e *entity, err error) {
	if e = cmp.Or(w.visited[key], known[key]); e == nil && w.records[key] != nil {
		e, err = parse(w.records[key])
	}
	w.visited[key] = e
	return e, err
}

// neighbours lists a target once, however many relations lead to it.
func (w *Walk) neighbours(e *entity) (keys []string) {
	against := backward
	if w.Backward {
		against = forward
	}
	for _, r := range e.Relations {
		if !r.Invalidated && r.Direction != against && (len(w.Kinds) == 0 || slices.Contains(w.Kinds, r.Kind)) {
			keys, w.followed[r.Kind] = append(keys, r.Target), true
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
