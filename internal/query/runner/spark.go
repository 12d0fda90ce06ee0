package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/scripts/spark"
)

// Spark runs each task as one partition of a Spark job.
type Spark struct{ Master string }

// Parts is a guess, since a cluster's size is not known before the job starts.
func (Spark) Parts() int { return 8 }

func (s Spark) run(ctx context.Context, tasks []plan.Task, use func([]result) error) error {
	return remote(s.submit).run(ctx, tasks, use)
}

// submit submits the driver in client mode, so that it writes the outputs here.
func (s Spark) submit(ctx context.Context, tasks []plan.Task, dir string) error {
	scripts, err := scriptsOf(tasks)
	if err != nil {
		return err
	}
	encoded := make([][]byte, len(scripts)) // which JSON spells as base64, so that a path need not be UTF-8
	for i, script := range scripts {
		encoded[i] = []byte(script)
	}
	list, err := json.Marshal(encoded)
	if err != nil {
		return err
	}
	err = errors.Join(os.WriteFile(filepath.Join(dir, "tasks.json"), list, 0o600), os.WriteFile(filepath.Join(dir, "driver.py"), spark.Driver, 0o600))
	if err != nil {
		return err
	}
	cmd, err := outside(ctx, "spark-submit", "install Spark, or the pyspark package", "--master", s.Master, "--deploy-mode", "client", "driver.py")
	if err != nil {
		return err
	}
	cmd.Dir = dir
	log, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	blamed, _ := os.ReadFile(filepath.Join(dir, "failed")) // absent if Spark itself failed
	if task, unknown := strconv.Atoi(string(blamed)); unknown == nil {
		return failureOf(dir, task, "", "it was ended without a message")
	}
	return fmt.Errorf("spark-submit failed: %w\n%s", err, lastLines(withoutTraces(string(log))))
}

func withoutTraces(log string) string {
	var kept strings.Builder
	for line := range strings.Lines(log) {
		if line[0] != '\t' && line[0] != ' ' && line[0] != '\n' {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
