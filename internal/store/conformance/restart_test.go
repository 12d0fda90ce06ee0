package conformance

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// arguments returns what tells noam-store where the subject is.
func (s *subject) arguments() []string {
	args := []string{s.address}
	if s.options.Layout != "" {
		args = append(args, "--layout", s.options.Layout)
	}
	if s.options.Endpoint != "" {
		args = append(args, "--endpoint", s.options.Endpoint, "--table-prefix", s.options.TablePrefix)
	}
	return args
}

// startPipeline returns the running stages.
func startPipeline(t *testing.T, dir string, stages ...[]string) (running []*exec.Cmd) {
	for i, stage := range stages {
		cmd := exec.Command(filepath.Join(testbin.Dir(t), stage[0]), stage[1:]...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "DELTAPIPE_DB="), &bytes.Buffer{}
		if i > 0 {
			pipe, err := running[i-1].StdoutPipe()
			streamtest.Must(t, err)
			cmd.Stdin = pipe
		}
		running = append(running, cmd)
	}
	for _, cmd := range running {
		streamtest.Must(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Process.Kill() }) // it has ended, unless the test failed
	}
	return running
}

func TestAPipelineSurvivesStopsAndKills(t *testing.T) {
	eachKind(t, func(t *testing.T, _ kind, s *subject) {
		dir, random, clock := t.TempDir(), rand.New(rand.NewPCG(18, 2)), 100
		// change replaces the source with other players, and returns the key of a lookup that is new.
		change := func() string {
			clock++
			snapshot := fmt.Sprintf(`{"id":"always","email":"at%d"}`, clock)
			for id := range 8 {
				if random.IntN(3) > 0 {
					snapshot += fmt.Sprintf(`{"id":%d,"email":"p%d-%d","score":%d}`, id, id, random.IntN(2), random.IntN(2))
				}
			}
			testbin.Output(t, dir, fmt.Sprintf(`echo '%s' | noam-ingest --class Player --id id --time %d`, snapshot, clock))
			return fmt.Sprint("Player-email:at", clock)
		}
		await := func(key string) {
			for deadline := time.Now().Add(time.Minute); s.version(t, key) == store.Absent; time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("%s never arrived", key)
				}
			}
		}
		theirs := map[string]int64{}
		for round, victim := range []int{2, 0, 2, 1, 2, 0} {
			last := change()
			stages := startPipeline(t, dir, []string{"tau", "--follow"}, []string{"noam-link", "lookup", "Player.email"},
				slices.Concat([]string{"noam-store", "apply", "--state", "state", "--max-drop", "100"}, s.arguments()))
			for _, class := range []string{"Player", "Player-email"} {
				key := fmt.Sprintf("%s:theirs%d", class, round)
				streamtest.Must(t, s.Put(t.Context(), edit.Edit{Key: key, IfVersion: edit.AnyVersion}, []byte(`{}`)))
				theirs[key] = s.version(t, key)
			}
			await(last)
			if last = change(); victim == 0 {
				await(last)
				streamtest.Must(t, stages[0].Process.Signal(syscall.SIGTERM))
			} else {
				time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond) // tau polls ten times a second
				streamtest.Must(t, stages[victim].Process.Kill())
				streamtest.Must(t, stages[0].Process.Kill())
			}
			for _, stage := range slices.Backward(stages) {
				if err := stage.Wait(); victim == 0 && (err != nil || stage == stages[2] && fmt.Sprint(stage.Stderr) != "") {
					t.Fatalf("%s: %v\n%s", stage.Path, err, stage.Stderr)
				}
			}
		}
		verify := "tau --at now | noam-link lookup Player.email | noam-store verify --no-header " + strings.Join(s.arguments(), " ")
		testbin.Output(t, dir, verify+" --state state")
		// Without the state's word for it: all that differs is the other writer's, and that is untouched.
		rows := strings.Split(strings.TrimSpace(testbin.Output(t, dir, "! "+verify)), "\n")
		if len(rows) != len(theirs) {
			t.Fatalf("want a row for each of %v, got %q", theirs, rows)
		}
		for key, version := range theirs {
			if now := s.version(t, key); now != version {
				t.Errorf("%s went from version %d to %d", key, version, now)
			}
		}
	})
}
