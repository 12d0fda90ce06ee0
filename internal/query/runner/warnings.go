package runner

import (
	"fmt"
	"io"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// A taskWarning is one that some tasks gave.
type taskWarning struct {
	fault.Message
	tasks []int
}

// taskWarnings returns each of the tasks' warnings once. One that tells of
// something absent is dropped if another task found that thing, since cron
// would mail it for a query with nothing wrong.
func taskWarnings(results []result, tasks []plan.Task) (kept []fault.Message) {
	for _, w := range gather(results) {
		switch {
		case w.Doubt != nil, len(w.tasks) == len(tasks):
		case w.Code == fault.Outside, w.Code == fault.NoKey:
			continue
		default:
			w.Text += fmt.Sprintf(" (in %d of %d tasks)", len(w.tasks), len(tasks))
		}
		kept = append(kept, w.Message)
	}
	return kept
}

func gather(results []result) (warnings []*taskWarning) {
	for task, r := range results {
		for _, message := range r.warnings {
			i := slices.IndexFunc(warnings, func(w *taskWarning) bool { return w.SaysSame(message) })
			if i < 0 {
				i, warnings = len(warnings), append(warnings, &taskWarning{Message: message})
			} else {
				warnings[i].Combine(message.Warning)
			}
			if !slices.Contains(warnings[i].tasks, task) {
				warnings[i].tasks = append(warnings[i].tasks, task)
			}
		}
	}
	return warnings
}

// printWarnings leaves out the echoes of a missing path: the later stages miss
// it too, and whatever was to be computed from it.
func printWarnings(out io.Writer, warnings []fault.Message, muted []fault.Code) error {
	var missing []string
	for _, w := range warnings {
		if !w.Holds() || slices.Contains(muted, w.Code) {
			continue
		}
		if w.Code == fault.NoPath {
			if slices.ContainsFunc(missing, func(earlier string) bool { return record.Covers(earlier, w.Subject) }) {
				continue
			}
			missing = append(missing, w.Subject)
		}
		if _, err := fmt.Fprintln(out, w); err != nil {
			return err
		}
	}
	return nil
}
