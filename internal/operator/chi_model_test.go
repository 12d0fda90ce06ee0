package operator_test

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/chi"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// paired renames the keys of a generated history, so that ids and values often name a Game.
func paired(key string) string {
	return cmp.Or(map[string]string{"Player:mary": "Player:1", "Game:é \"2\"": "Game:7"}[key], key)
}

func (h history) paired() history {
	h = slices.Clone(h)
	for i, l := range h {
		h[i].key, h[i].state = paired(l.key), state{}
		for key, record := range l.state {
			h[i].state[paired(key)] = record
		}
	}
	return h
}

// A joining is a call of chi Game.
type joining struct {
	paths  []string
	on, as string
	inner  bool
	from   history
	// joinsGames is set if the input has no other class, so that its games are joined with those of --from.
	joinsGames bool
}

func drawChi(t *rapid.T, paths []string) stage {
	j := joining{
		paths: rapid.SliceOfN(rapid.SampledFrom(append([]string{"o", "l[3]"}, paths...)), 0, 3).Draw(t, "paths"),
		on:    rapid.SampledFrom([]string{"@id", paths[0]}).Draw(t, "on"),
		as:    rapid.SampledFrom([]string{"", "", "game", "o"}).Draw(t, "as"),
		inner: rapid.Bool().Draw(t, "inner"),
	}
	call := operator.Call{Name: "chi", Args: append([]string{"Game"}, j.paths...)}.With("on", j.on)
	if j.as != "" {
		call = call.With("as", j.as)
	}
	if j.inner {
		call = call.WithSwitch("inner")
	}
	from := ""
	if rapid.IntRange(0, 2).Draw(t, "from") == 2 {
		events := streamtest.HistoryOf(t, streamtest.Rules(t), drawRecord)
		shift := rapid.SampledFrom([]stream.Time{0, -20e6, 20e6}).Draw(t, "shift")
		for _, e := range events {
			e.Time, e.Key = e.Time+shift, paired(e.Key)
		}
		j.from, from = modelOf(events), streamtest.Text(t, events)
		call = call.With("from", fileWith(t, from))
	}
	build := func(out stream.Sink) (stream.Sink, error) {
		op, err := called(chi.Definition, call, netChanges(out))
		return stream.SinkFunc(func(e *stream.Event) error {
			e = e.Clone()
			e.Key = paired(e.Key)
			return op.Write(e)
		}), err
	}
	return stage{call.String() + "\n" + from, build, j.model, paths}
}

func fileWith(t *rapid.T, text string) string {
	file, err := os.CreateTemp("", "chi-from-")
	streamtest.Must(t, err)
	t.Cleanup(func() { streamtest.Must(t, os.Remove(file.Name())) })
	_, err = file.WriteString(text)
	streamtest.Must(t, cmp.Or(err, file.Close()))
	return file.Name()
}

func (j joining) model(h history) history {
	h = h.paired()
	j.joinsGames = j.from != nil && !slices.ContainsFunc(h, func(l line) bool { return l.op.HasKey() && !isGame(l.key) })
	v := view{
		at:         func(i int, t stream.Time) state { return j.join(h[i].state, t) },
		checkpoint: func(input state) state { return j.join(input, h[0].time-1) },
	}
	for _, l := range j.from {
		if !slices.ContainsFunc(h, func(own line) bool { return own.op == stream.Span && own.time <= l.time }) {
			v.moments = append(v.moments, l.time)
		}
	}
	return v.of(h)
}

func isGame(key string) bool { return strings.HasPrefix(key, "Game:") }

// gamesAt returns the state of the --from stream.
func (j joining) gamesAt(t stream.Time) (games state) {
	if !slices.ContainsFunc(j.from, func(l line) bool { return l.op == stream.State && isGame(l.key) }) {
		t = max(t, j.from[0].time)
	}
	for _, l := range j.from {
		if l.op == stream.State || l.time <= t {
			games = l.state
		}
	}
	return games
}

func (j joining) join(input state, t stream.Time) state {
	games, joined := input, state{}
	if j.from != nil {
		games = j.gamesAt(t)
	}
	for key, record := range input {
		_, id := stream.SplitKey(key)
		if j.on != "@id" {
			id = text(get(record, j.on))
			if _, isText := get(record, j.on).(string); !isText && games["Game:"+id] == nil {
				id = strings.TrimSuffix(id, ".0") // the number 7.0 is also the id 7
			}
		}
		if game := games["Game:"+id]; (j.joinsGames || !isGame(key)) && (game != nil || !j.inner) {
			joined[key] = j.gain(record, game)
		}
	}
	return joined
}

func (j joining) gain(own, game any) any {
	var paths []stream.Path
	for _, text := range j.paths {
		path, _ := stream.ParsePath(text)
		paths = append(paths, path)
	}
	if fields, _ := game.(map[string]any); len(paths) == 0 {
		for name := range fields {
			paths = append(paths, stream.Path{{Field: name}})
		}
	}
	joined := own
	for _, path := range paths {
		v, found := streamtest.Get(game, path)
		covered := slices.ContainsFunc(paths, func(above stream.Path) bool { return len(above) < len(path) && path.HasPrefix(above) })
		if j.as != "" {
			path = append(stream.Path{{Field: j.as}}, path...)
		}
		if found && !covered && hasRoom(own, path) {
			joined = streamtest.Set(joined, path, v)
		}
	}
	return joined
}

// hasRoom reports whether setting a path would replace nothing.
func hasRoom(record any, path stream.Path) bool {
	for i, step := range path {
		above, found := streamtest.Get(record, path[:i])
		_, isObject := above.(map[string]any)
		_, isArray := above.([]any)
		if found && (step.Position == 0 && !isObject || step.Position > 0 && !isArray) {
			return false
		}
	}
	_, taken := streamtest.Get(record, path)
	return !taken
}
