// Package script writes the state at a stream's end as input for a store's
// own loader:
//
//	w, err := script.New("cassandra", os.Stdout, warn)
//	err = stream.Copy(w, reader)
//
// Each record is written once and whole, so loading a script twice is harmless.
package script

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A dialect spells what one loader reads. Its errors are the limits of its store.
type dialect interface {
	opening() string
	class(name string) (string, error)
	checkKey(key string) error
	put(r *record.Record) (string, error)
	// remove returns "" if the loader cannot delete.
	remove(key string) string
	closing() string
}

var dialects = map[string]func() dialect{
	"cassandra":    func() dialect { return cql{classes: map[string]string{}} },
	"hbase":        func() dialect { return hbase{} },
	"couchbase":    func() dialect { return cbimport{} },
	"oracle-nosql": func() dialect { return oracle{} },
}

// A Writer is a Sink that writes its script at the stream's end, and nothing
// at all if a record does not fit.
type Writer struct {
	dialect dialect
	out     io.Writer
	warn    fault.Warn
	live    record.Table
	named   map[string]bool // the keys that were ever live
}

// New returns a Writer for the named store.
func New(target string, out io.Writer, warn fault.Warn) (*Writer, error) {
	build, ok := dialects[target]
	if !ok {
		targets := slices.Sorted(maps.Keys(dialects))
		return nil, fault.Usage("there is no script for %q%s", target,
			cmp.Or(fault.Suggest(target, targets), "; choose one of "+strings.Join(targets, ", ")))
	}
	return &Writer{build(), out, warn, record.Table{}, map[string]bool{}}, nil
}

func (w *Writer) Write(e *stream.Event) error {
	switch {
	case e.Op == stream.Begin && e.Live():
		return fault.Usage("a script is written at the stream's end, and a live one has none; leave out --follow")
	case e.Op == stream.End:
		var script spool.Spool
		defer script.Close()
		if err := w.spell(&script); err != nil {
			return err
		}
		_, err := io.Copy(w.out, script.Reader())
		return err
	case w.live.Apply(e) != nil:
		w.named[e.Key] = true
	}
	return nil
}

func (w *Writer) spell(script io.Writer) error {
	var lastClass string
	var undeleted []string
	pending := w.dialect.opening()
	for _, key := range slices.Sorted(maps.Keys(w.named)) {
		if err := w.dialect.checkKey(key); err != nil {
			if w.live[key] == nil {
				continue // the store cannot hold it, and deleting it would fail the load
			}
			return fmt.Errorf("%.200s does not fit: %w", key, err)
		}
		if class, _ := stream.SplitKey(key); class != lastClass {
			text, err := w.dialect.class(class)
			if err != nil {
				return fmt.Errorf("%.200s does not fit: %w", key, err)
			}
			lastClass, pending = class, pending+text
		}
		text, err := w.record(key)
		if err != nil {
			return fmt.Errorf("%.200s does not fit: %w", key, err)
		} else if text == "" {
			undeleted = append(undeleted, key)
		}
		if _, err := io.WriteString(script, pending+text); err != nil {
			return err
		}
		pending = ""
	}
	if len(undeleted) > 0 {
		w.warn.Printf("the loader cannot delete, so %s would stay where loaded before, first %s",
			fault.Count(len(undeleted), "deleted record"), undeleted[0])
	}
	_, err := io.WriteString(script, pending+w.dialect.closing())
	return err
}

func (w *Writer) record(key string) (string, error) {
	if r := w.live[key]; r != nil {
		return w.dialect.put(r)
	}
	return w.dialect.remove(key), nil
}

// entries returns a record's attributes in the order of their names. An empty
// record gets one, so that it exists.
func entries(r *record.Record) []stream.Attr {
	if len(r.Attrs()) == 0 {
		return []stream.Attr{{Value: []byte("{}")}}
	}
	return slices.SortedFunc(slices.Values(r.Attrs()), func(a, b stream.Attr) int { return strings.Compare(a.Name, b.Name) })
}

func bare(v []byte) string { return string(store.Bare(v)) }

func isPrintableASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

func tooLarge(what string, size int, limit, cure string) error {
	return fmt.Errorf("%.100s takes %d bytes, over %s; %s", what, size, limit, cure)
}

const idHint = "choose a shorter one"
