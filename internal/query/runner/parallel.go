package runner

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// Parallel runs tasks over SSH with GNU parallel. Hosts are its --sshlogin values.
type Parallel struct{ Hosts []string }

// Parts gives each host several tasks, so that a slow one gets fewer.
func (p Parallel) Parts() int { return 4 * max(1, len(p.Hosts)) }

func (p Parallel) run(ctx context.Context, tasks []plan.Task, use func([]result) error) error {
	return remote(p.start).run(ctx, tasks, use)
}

// start starts one parallel for the tasks that can go anywhere, and one for each host that has its own.
func (p Parallel) start(ctx context.Context, tasks []plan.Task, dir string) error {
	scripts, err := scriptsOf(tasks)
	if err != nil {
		return err
	}
	byHost := map[string][]int{}
	for i, task := range tasks {
		byHost[task.Host] = append(byHost[task.Host], i)
	}
	group, ctx := errgroup.WithContext(ctx)
	for host, numbers := range byHost {
		hosts := p.Hosts
		if host != "" {
			hosts = []string{host}
		}
		group.Go(func() error { return runJobs(ctx, hosts, numbers, scripts, dir) })
	}
	return group.Wait()
}

// runJobs runs the scripts with the given numbers. Each goes to its job's stdin, since it
// may be too long for a command line, and as base64, so that it is one line.
func runJobs(ctx context.Context, hosts []string, numbers []int, scripts []string, dir string) error {
	jobs := fmt.Sprintf("jobs%d-", numbers[0])
	joblog := jobs + "log"
	args := []string{"--plain", "--retries", "3", "--halt", "now,fail=1", "--joblog", joblog, "--pipe", "-N1", "--block", "4M", "--results", jobs + "{#}"}
	for _, host := range hosts {
		args = append(args, "--sshlogin", host)
	}
	cmd, err := outside(ctx, "parallel", "install GNU parallel", append(args, "base64 -d | sh")...)
	if err != nil {
		return err
	}
	var lines, log strings.Builder
	for _, n := range numbers {
		fmt.Fprintln(&lines, base64.StdEncoding.EncodeToString([]byte(scripts[n])))
	}
	// With relative names, no text of the directory's meets a replacement string or a shell.
	cmd.Dir, cmd.Env = dir, append(cmd.Environ(), "TMPDIR=.")
	cmd.Stdin, cmd.Stderr = strings.NewReader(lines.String()), &log
	err = cmd.Run()
	for i, n := range numbers { // a job that never started has no files, which whoever looks for them reports
		results := filepath.Join(dir, jobs+strconv.Itoa(i+1))
		_, _ = os.Rename(results, outputOf(dir, n)), os.Rename(results+".err", messagesOf(dir, n))
	}
	if err != nil {
		if job, host, how := firstFailure(filepath.Join(dir, joblog)); 0 < job && job <= len(numbers) {
			return failureOf(dir, numbers[job-1], host, how)
		}
		return fmt.Errorf("GNU parallel failed: %w\n%s", err, lastLines(log.String()))
	}
	return nil
}

// firstFailure finds a job that failed in parallel's --joblog. Jobs count from 1, and 0 is none.
func firstFailure(joblog string) (job int, host, how string) {
	const seq, sshlogin, exit, signal = 0, 1, 6, 7
	text, _ := os.ReadFile(joblog) // parallel may have stopped before it wrote one
	for line := range strings.Lines(string(text)) {
		fields := strings.Split(line, "\t")
		if job, _ = strconv.Atoi(fields[seq]); job > 0 && len(fields) > signal && (fields[exit] != "0" || fields[signal] != "0") {
			return job, fields[sshlogin], fmt.Sprintf("exit status %s, signal %s", fields[exit], fields[signal])
		}
	}
	return 0, "", ""
}
