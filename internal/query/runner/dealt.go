package runner

import (
	"context"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/stream"
)

// dealing is Local for tasks that read shards of one source. It reads that once, and deals its records to them.
type dealing struct {
	Local
	source operator.Call
}

func (d dealing) run(ctx context.Context, tasks []plan.Task, use func([]result) error) error {
	results, chains, sinks := make([]result, len(tasks)), make([]*chain, len(tasks)), make([]flow.Sink, len(tasks))
	rest := tasks[0].Rest.Traits()
	traits := tasks[0].Pipeline[1:].Traits()
	for i, task := range tasks {
		results[i] = result{tape: &flow.Tape{}, isDealt: true}
		defer results[i].tape.Close()
		c, err := newChain(task.Pipeline[1:], rest, Output{tape: results[i].tape})
		if err != nil {
			return err
		}
		defer c.stopWith(ctx)()
		followPartners(c.traits, traits)
		chains[i], sinks[i] = c, flow.ToStream(c.head)
		c.head, c.traits = nil, nil // only the dealer may keep the operators alive
	}
	dealer := flow.NewDealer(sinks, partnerClasses(traits)...)
	clear(sinks)
	source := &chain{traits: slices.Concat(traits, rest), warnings: make([][]fault.Message, 1), isPart: true}
	source.head, source.flush = flow.FromStream(&stage{dealer, "tau", &source.stopped}), dealer.Flush
	warnings, err := source.read(ctx, d.source, 0)
	if err != nil {
		return err
	}
	for i, c := range chains {
		results[i].warnings = slices.Concat(warnings, slices.Concat(c.warnings...))
	}
	return use(results)
}

// followPartners lets a task's joins ask what tau tells of their partners, which it does in the traits of the source.
func followPartners(task, source []operator.Traits) {
	for i, traits := range source {
		if told := traits.Partners; told != nil {
			task[i].Partners.Changes = func() ([]stream.Time, bool) {
				if told.Changes == nil {
					return nil, false
				}
				return told.Changes()
			}
		}
	}
}

func partnerClasses(chain []operator.Traits) (classes []string) {
	for _, traits := range chain {
		if traits.Partners != nil {
			classes = append(classes, traits.Partners.Class)
		}
	}
	return classes
}
