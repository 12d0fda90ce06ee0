package runner

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/stream"
)

// Tasks are processes, perhaps on other machines, so their warnings come as
// text. testscripts/planning/run-relays-warnings.txtar fails if one is reworded.
const (
	noPath   = ": warning: no record has "
	noRecord = ": warning: no record "
	noClass  = ": warning: there is no class "
)

// A warning is one line that some tasks wrote.
type warning struct {
	subject, line string
	tasks         []int
}

// relayWarnings writes each of the tasks' warnings once. One that tells of
// something missing is dropped if another task found that thing, since cron
// would mail it for a query with nothing wrong.
func relayWarnings(dir string, tasks []plan.Task, out io.Writer) error {
	warnings, err := gather(dir, len(tasks))
	if err != nil {
		return err
	}
	for _, w := range warnings {
		switch {
		case len(w.tasks) == len(tasks):
		case !isOfAbsence(w.line):
			w.line += fmt.Sprintf(" (in %d of %d tasks)", len(w.tasks), len(tasks))
		case wasFound(w, dir, tasks):
			continue
		}
		if _, err := fmt.Fprintln(out, w.line); err != nil {
			return err
		}
	}
	return nil
}

func gather(dir string, tasks int) (warnings []*warning, err error) {
	for task := range tasks {
		messages, err := os.ReadFile(messagesOf(dir, task))
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(messages)) {
			line = strings.TrimRight(line, "\r\n")
			subject := line
			if isOfAbsence(line) {
				subject, _, _ = strings.Cut(line, "; ") // the suggestions may differ
			}
			i := slices.IndexFunc(warnings, func(w *warning) bool { return w.subject == subject })
			if i < 0 {
				i, warnings = len(warnings), append(warnings, &warning{subject: subject, line: line})
			}
			if !slices.Contains(warnings[i].tasks, task) {
				warnings[i].tasks = append(warnings[i].tasks, task)
			}
		}
	}
	return warnings, nil
}

// withoutEchoes keeps the first warning that a path is missing. The later stages
// miss it too, and whatever was to be computed from it.
func withoutEchoes(warnings string) string {
	var kept strings.Builder
	var missing []string
	for line := range strings.Lines(warnings) {
		if _, rest, found := strings.Cut(line, noPath); found {
			path, _, _ := strings.Cut(strings.TrimSpace(rest), "; ")
			if slices.ContainsFunc(missing, func(earlier string) bool { return record.Covers(earlier, path) }) {
				continue
			}
			missing = append(missing, path)
		}
		kept.WriteString(line)
	}
	return kept.String()
}

func isOfAbsence(line string) bool {
	return strings.Contains(line, noRecord) || strings.Contains(line, noClass)
}

// wasFound reports whether a task had records and still did not give the
// warning. An operator that reads no record never warns of a path.
func wasFound(w *warning, dir string, tasks []plan.Task) bool {
	for i, task := range tasks {
		least := 1
		if task.Pipeline.WritesUnprompted() {
			least++
		}
		if !slices.Contains(w.tasks, i) && hasDeltas(outputOf(dir, i), least) {
			return true
		}
	}
	return false
}

// hasDeltas reports whether a stream has at least n lines about records.
func hasDeltas(path string, n int) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it was only read
	for reader := stream.NewReader(file); n > 0; {
		e, err := reader.Next()
		if err != nil {
			return false
		}
		if e.Op.HasKey() {
			n--
		}
	}
	return true
}
