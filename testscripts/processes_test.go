package testscripts

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// The tests here need what a script cannot do: signals, and processes side by side.

var must = streamtest.Must

func TestKilledWritersLoseNoAcknowledgedCommit(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var acknowledged []string
	patience, kills := 10*time.Millisecond, 0
	for n := 0; kills < 200; n++ {
		cmd := exec.Command(filepath.Join(testbin.Dir(t), "noam-ingest"), "--class-from", "class", "--id", "id", "--upsert")
		if n%10 == 9 {
			cmd = exec.Command(filepath.Join(testbin.Dir(t), "deltapipe"), "compact")
		}
		cmd.Dir, cmd.Env = dir, []string{}
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"class":"a","id":%d}{"class":"b","id":%[1]d}`, n))
		must(t, cmd.Start())
		timer := time.AfterFunc(time.Duration(random.Int64N(int64(patience))), func() { _ = cmd.Process.Kill() })
		err := cmd.Wait()
		timer.Stop()
		// Patience follows the machine's speed, so that kills land all through a run.
		switch status := cmd.ProcessState.Sys().(syscall.WaitStatus); {
		case status.Signaled():
			kills, patience = kills+1, patience*21/20
		case err != nil && (n%10 != 9 || len(acknowledged) > 0):
			t.Fatalf("%v: %v", cmd.Args, err)
		case n%10 != 9:
			acknowledged, patience = append(acknowledged, fmt.Sprint(n)), patience*9/10
		}
	}
	ids := func(class string) []string {
		return strings.Fields(testbin.Output(t, dir, "deltapipe check && tau --class "+class+" | nu --no-header id"))
	}
	stored := ids("a")
	if !slices.Equal(stored, ids("b")) {
		t.Errorf("a commit is there in part: %v and %v", stored, ids("b"))
	}
	if len(acknowledged) == 0 || slices.ContainsFunc(acknowledged, func(id string) bool { return !slices.Contains(stored, id) }) {
		t.Errorf("%v were acknowledged, and %v are stored", acknowledged, stored)
	}
}

// A live is a pipeline that is still running, in a process group of its own, as in a shell.
type live struct {
	*exec.Cmd
	lines *bufio.Scanner
}

func startLive(t *testing.T, dir, script string, stdin io.Reader) live {
	cmd := testbin.Shell(t, dir, "trap : INT; "+script)
	cmd.Stdin, cmd.Stderr, cmd.SysProcAttr = stdin, os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	kill := func() {
		if cmd.ProcessState == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		}
	}
	watchdog := time.AfterFunc(5*time.Minute, kill)
	t.Cleanup(func() { watchdog.Stop(); kill() })
	return live{cmd, bufio.NewScanner(out)}
}

func (l live) expect(t *testing.T, want ...string) {
	t.Helper()
	for _, line := range want {
		if l.lines.Scan(); l.lines.Text() != line {
			t.Fatalf("got the line %q, want %q", l.lines.Text(), line)
		}
	}
}

// interrupt is Ctrl-C, after which the pipeline must end well.
func (l live) interrupt(t *testing.T, last ...string) {
	t.Helper()
	must(t, syscall.Kill(-l.Process.Pid, syscall.SIGINT))
	l.expect(t, append(last, "")...)
	must(t, l.Wait())
}

func TestEightWritersAndTwoReaders(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbin.Output(t, dir, "deltapipe incr c:1 n 0")
	follower := startLive(t, dir, "tau --follow | nu --no-header n", nil)
	follower.expect(t, "0")
	var writers sync.WaitGroup
	for range 8 {
		cmd := testbin.Shell(t, dir, `for i in $(seq 100); do deltapipe incr c:1 n --wait 10m >/dev/null || exit; [ $i != 50 ] || deltapipe compact --wait 10m; done`)
		writers.Go(func() {
			if output, err := cmd.CombinedOutput(); err != nil || len(output) > 0 {
				t.Errorf("a writer failed: %v\n%s", err, output)
			}
		})
	}
	for n := 1; n <= 800; n++ {
		follower.expect(t, fmt.Sprint(n))
		if n%40 != 0 {
			continue
		}
		for i, got := range strings.Fields(testbin.Output(t, dir, "tau | nu --no-header n")) {
			if got != fmt.Sprint(i) {
				t.Fatalf("a reader saw %s in place %d", got, i)
			}
		}
	}
	writers.Wait()
	follower.interrupt(t)
	if got := testbin.Output(t, dir, "deltapipe get c:1 n"); got != "800\n" {
		t.Errorf("the count is %s", got)
	}
}

func TestAnEndlessPipeCommitsAsItGoesAndLetsOthersWrite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbin.Output(t, dir, "deltapipe incr other:1 n --time 0")
	follower := startLive(t, dir, "tau 0 --follow --class record --attrs n | nu --epoch time n", nil)
	follower.expect(t, "time\tn")
	events, feed, err := os.Pipe()
	must(t, err)
	ingest := startLive(t, dir, "exec noam-ingest --id id --events at --count n", events)
	for i, want := range []string{"10\t1", "20\t2", "20\t3"} {
		_, err := fmt.Fprintf(feed, `{"id":1,"at":%d}`+"\n", []int{10, 20, 15}[i])
		must(t, err)
		follower.expect(t, want)
		testbin.Output(t, dir, "deltapipe incr other:1 n --time 0")
	}
	ingest.interrupt(t)
	follower.interrupt(t)
}

func TestAClosedPipeIsQuiet(t *testing.T) {
	t.Parallel()
	script := `seq 100000 | sed 's/.*/{"id":&}/' | noam-ingest --id id && { tau | pi id | nu id | head -n 1; } 2>&1`
	if got := testbin.Output(t, t.TempDir(), script); got != "id\n" {
		t.Errorf("got %q", got)
	}
}

func TestAReaderNeedsNoWritePermission(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbin.Output(t, dir, `deltapipe incr a:1 n && cp "$(command -v tau)" . && chmod -R a=rX . && chmod a+rx ..`)
	t.Cleanup(func() { testbin.Output(t, dir, "chmod -R u+w .") })
	cmd := exec.Command("./tau")
	if cmd.Dir, cmd.Env = dir, []string{}; os.Geteuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), `"key":"a:1"`) {
		t.Errorf("got %v\n%s", err, output)
	}
}

func TestEndlessInputIsRefusedUnderAMemoryCap(t *testing.T) {
	testbin.Long(t)
	if runtime.GOOS != "linux" {
		t.Skip("only Linux enforces ulimit -d")
	}
	const letters = `tr '\0' a </dev/zero`
	for script, want := range map[string]string{
		letters + " | nu": "limit of 64 MiB",
		`tr '\0' '[' </dev/zero | noam-ingest --id id`:                    "limit of 256 levels",
		`{ printf '{"id":"'; ` + letters + `; } | noam-ingest --id id`:    "limit of 64 MiB",
		`{ printf 'id,n\n1,"'; ` + letters + `; } | noam-ingest --id id`:  "limit of 64 MiB",
		`{ echo '['; yes '{"id":"0123456789"},'; } | noam-ingest --id id`: "limit of 512 MiB",
	} {
		output, _ := testbin.Shell(t, t.TempDir(), "ulimit -d 2000000; "+script).CombinedOutput()
		if !strings.Contains(string(output), want) {
			t.Errorf("%s: got %.300s", script, output)
		}
	}
}

func TestDeltapipeRunsEveryOtherCommand(t *testing.T) {
	t.Parallel()
	commands, err := os.ReadDir(filepath.Join(testbin.Root(), "cmd"))
	must(t, err)
	for _, command := range commands {
		name := command.Name()
		if !strings.HasPrefix(name, "deltapipe") && !strings.HasPrefix(testbin.Output(t, t.TempDir(), "deltapipe "+name+" --version"), name+" (deltapipe)") {
			t.Errorf("deltapipe %s ran something else", name)
		}
	}
}
