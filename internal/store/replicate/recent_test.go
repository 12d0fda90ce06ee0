package replicate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// A crasher is an Unordered store that restarts once, right after it has written A:3.
type crasher struct {
	store.Store
	blocks   map[string]*store.Block
	loses    string // the key whose write the restart undoes
	breaks   bool   // the restart fails the rest of the batch
	restarts int
}

func (c *crasher) WritesInAnyOrder()                             {}
func (c *crasher) IsTransient(err error) bool                    { return errors.Is(err, io.EOF) }
func (c *crasher) Epoch(context.Context) (string, error)         { return fmt.Sprint(c.restarts), nil }
func (c *crasher) Dropped(context.Context, string) (bool, error) { return false, nil }

func (c *crasher) Version(_ context.Context, key string) (int64, error) {
	return store.VersionOf(c.blocks[key]), nil
}

func (c *crasher) Keys(context.Context, string) ([]string, error) {
	return slices.Sorted(maps.Keys(c.blocks)), nil
}

func (c *crasher) Write(_ context.Context, changes []store.Change) error {
	for i, change := range changes {
		if c.blocks[change.Key] = change.After; change.Key == "A:3" && c.restarts == 0 {
			c.restarts++
			if delete(c.blocks, c.loses); c.breaks {
				return &store.Unwritten{Changes: changes[i+1:], Err: io.EOF}
			}
		}
	}
	return nil
}

func TestARestartMayLoseAWriteAndKeepLaterOnes(t *testing.T) {
	text := `{"t":0,"op":"begin","v":1}` + "\n"
	for id := range 5 {
		text += fmt.Sprintf(`{"t":0,"op":"create","key":"A:%d","set":{}}`+"\n", id)
	}
	text += `{"t":0,"op":"end"}` + "\n"
	for _, remembers := range []bool{false, true} {
		for _, s := range []*crasher{{loses: "A:1"}, {loses: "A:1", breaks: true}, {}, {breaks: true}} {
			t.Run(fmt.Sprintf("state=%t,loses=%s,breaks=%t", remembers, s.loses, s.breaks), func(t *testing.T) {
				s.blocks = map[string]*store.Block{}
				var warnings []string
				client := Replica{&client.Client{Store: s, RetryFor: time.Minute, Warn: func(w fault.Warning) { warnings = append(warnings, w.Text) }}}
				var scope Scope
				if remembers {
					state, err := OpenState(t.TempDir(), StateOptions{Store: "the store"})
					streamtest.Must(t, err)
					defer func() { streamtest.Must(t, state.Close()) }()
					scope.State = state
				}
				streamtest.Must(t, client.Apply(t.Context(), scope, func(sink stream.Sink) error {
					return stream.Copy(sink, stream.NewReader(strings.NewReader(text)))
				}))
				if len(s.blocks) != 5 {
					t.Errorf("the store has only %v", slices.Sorted(maps.Keys(s.blocks)))
				}
				// A state takes a batch that broke for unconfirmed, and sends it again without a word.
				if want := s.loses != "" && (!remembers || !s.breaks); (len(warnings) > 0) != want {
					t.Errorf("got the warnings %q", warnings)
				}
			})
		}
	}
}
