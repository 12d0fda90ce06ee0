package alert

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/query/catalog"
	"github.com/deltapipe/deltapipe/stream"
)

var errTooLate = errors.New("a result depends on an earlier time than was read")

// read runs the pipeline, and moves the cursor's position to where its result is final.
// It starts again from further back for as long as an operator recalls more than was read, as lambda does at the end of a long life.
func (p past) read(ctx context.Context, c *cursor, firing map[string]json.RawMessage, fromPresent bool) (*result, error) {
	anchor := c.Position
	if p.waitsForEnd {
		anchor = c.Through
	}
	source, err := p.sourceAt(anchor)
	if err != nil {
		return nil, err
	}
	floor := c.Origin
	if source.From != nil {
		floor = *source.From
	}
	needed, err := p.since(anchor, c.Origin, floor)
	if err != nil {
		return nil, err
	}
	// From the time exact on, each operator gets what it would get in the whole window.
	for exact := anchor; ; exact = furtherBack(exact, anchor, c.Origin) {
		r := newResult(p.query, *c, firing, fromPresent)
		from, err := p.since(exact, c.Origin, floor)
		if err != nil || from > c.Through {
			return r, err
		}
		if from < p.earliest() {
			c.Origin, from = p.earliest(), p.earliest()
		}
		env := operator.Env{Out: r, Warn: fault.Quiet}
		if p.isBounded {
			env.Recall = func(since, at stream.Time) error {
				if at >= needed && since <= exact && from > c.Origin {
					return errTooLate
				}
				return nil
			}
		}
		if err := p.run(ctx, p.between(source, from, c.Through), env, r); err == nil {
			return r, r.finish(c)
		} else if !errors.Is(err, errTooLate) {
			return nil, err
		}
	}
}

// run gives the operators a window as a live stream.
func (p past) run(ctx context.Context, source tau.Query, env operator.Env, r *result) error {
	operators, _, err := catalog.Chain(p.calls, env)
	if err != nil {
		return err
	}
	in := &input{ctx: ctx, out: flow.ToStream(operators), through: source.Now, result: r}
	if p.seesTicks {
		if in.ticks, err = p.ticks(*source.From, in.through); err != nil {
			return err
		}
	}
	return tau.Run(ctx, source, flow.FromStream(in), fault.Quiet)
}
