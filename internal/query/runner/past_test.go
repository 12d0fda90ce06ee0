package runner_test

import (
	"io"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/internal/query/runner"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

func TestTasksDoNotMixTwoPasts(t *testing.T) {
	dir := t.TempDir()
	testbin.Output(t, dir, "deltapipe incr a:1 n --time 2024-01-01 && deltapipe incr a:2 n --time 2024-02-01")
	pipeline, err := plan.Parse("tau | nu key n")
	streamtest.Must(t, err)
	q := runner.Query{Pipeline: pipeline, Sites: []plan.Site{{Dir: dir + "/deltapipe.db"}}, Parts: 2, Engine: runner.Local{}}
	p, err := q.Plan(t.Context())
	streamtest.Must(t, err)
	testbin.Output(t, dir, "deltapipe erase a:1 --yes 2>&1")
	var rows strings.Builder
	err = runner.Run(t.Context(), q.Engine, p, runner.Output{Text: &rows}, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "the past of class a was changed") || rows.Len() > 0 {
		t.Errorf("got %v, and the rows %q", err, rows.String())
	}
}
