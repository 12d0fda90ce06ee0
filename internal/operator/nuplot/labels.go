package nuplot

import (
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A labeler finds the latest name of each record that is drawn. As with the steps,
// the names of all records wait on disk: a line of ["KEY","NAME"] for each new one.
type labeler struct{ spool spool.Spool }

func (l *labeler) note(r *row, v value.Value) error {
	if v.IsMissing() {
		return nil
	}
	name := value.Text(v.JSON())
	if string(name) == r.State.label || strings.TrimSpace(string(name)) == "" {
		return nil
	}
	r.State.label = string(name)
	_, err := l.spool.Write(append(value.List([][]byte{jsontext.Quote(r.Key), jsontext.Quote(r.State.label)}), '\n'))
	return err
}

// of returns a label for each key, and frees the disk. A record that never had
// a name keeps its key, and records that share a name get their keys after it.
func (l *labeler) of(keys []string) (map[string]string, error) {
	defer l.spool.Close()
	names := map[string]string{}
	for _, key := range keys {
		names[key] = key
	}
	for line, err := range l.spool.Lines() {
		if err != nil {
			return nil, err
		}
		if key := string(value.Text(value.Get(line, stream.Path{{Position: 1}}))); names[key] != "" {
			names[key] = string(value.Text(value.Get(line, stream.Path{{Position: 2}})))
		}
	}
	tellApart(names)
	return names, nil
}

// tellApart takes names by key, and adds the key to those that are shared.
func tellApart(names map[string]string) {
	uses := map[string]int{}
	for _, name := range names {
		uses[name]++
	}
	for key, name := range names {
		if uses[name] > 1 && name != key {
			names[key] = name + " (" + key + ")"
		}
	}
}
