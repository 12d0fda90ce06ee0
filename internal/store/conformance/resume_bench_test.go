package conformance

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// redisInfo adds up some numbers that INFO gives.
func (s *subject) redisInfo(t testing.TB, names string) (sum float64) {
	for _, match := range regexp.MustCompile(`(?m)^(?:`+names+`):([0-9.]+)`).FindAllStringSubmatch(s.redisCLI(t, "INFO"), -1) {
		n, err := strconv.ParseFloat(match[1], 64)
		streamtest.Must(t, err)
		sum += n
	}
	return sum
}

// BenchmarkResumeRedis times the real command in turns: a load into an empty
// database without --state, one with it, and then the same stream again.
func BenchmarkResumeRedis(b *testing.B) {
	const records = 200_000
	s := redisKind.open(b, redisKind.start(b).host)
	var jsonl bytes.Buffer
	fmt.Fprintln(&jsonl, begin)
	for i := range records {
		fmt.Fprintln(&jsonl, create(fmt.Sprint("Player:", i), fmt.Sprintf(
			`{"name":"Player number %d","email":"p%[1]d@example.com","score":%d,"active":true,"games[1]":{"game":"Game:%d","opponent":"Player:%d"}}`,
			i, i%1000, i/2, i^1)))
	}
	fmt.Fprintln(&jsonl, end)
	path, noamStore := filepath.Join(b.TempDir(), "jsonl"), filepath.Join(testbin.Dir(b), "noam-store")
	streamtest.Must(b, os.WriteFile(path, jsonl.Bytes(), 0o600))
	const serverCPU, serverWrites = "used_cpu_sys|used_cpu_user", "rdb_changes_since_last_save"
	seconds := map[string][]float64{}
	run := func(name string, flags ...string) (writes float64) {
		input, err := os.Open(path)
		streamtest.Must(b, err)
		cmd := exec.Command(noamStore, append([]string{"apply", s.address}, flags...)...)
		cmd.Stdin = input
		writes, cpu, start := s.redisInfo(b, serverWrites), s.redisInfo(b, serverCPU), time.Now()
		streamtest.Must(b, cmd.Run())
		for unit, figure := range map[string]float64{
			"s-":        time.Since(start).Seconds(),
			"s-client-": (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(),
			"s-server-": s.redisInfo(b, serverCPU) - cpu,
		} {
			seconds[unit+name] = append(seconds[unit+name], figure)
		}
		streamtest.Must(b, input.Close())
		return s.redisInfo(b, serverWrites) - writes
	}
	for b.Loop() {
		state := b.TempDir()
		s.redisCLI(b, "FLUSHDB")
		run("plain")
		s.redisCLI(b, "FLUSHDB")
		if loaded, resumed := run("load", "--state", state), run("resume", "--state", state); loaded < records || resumed != 0 {
			b.Fatalf("the load made %v changes, and resuming made %v", loaded, resumed)
		}
	}
	median := func(name string) float64 { return slices.Sorted(slices.Values(seconds[name]))[len(seconds[name])/2] }
	b.ReportMetric(0, "ns/op")
	for name := range seconds {
		b.ReportMetric(median(name), name)
	}
	b.ReportMetric(median("s-load")/median("s-resume"), "times-as-fast")
}
