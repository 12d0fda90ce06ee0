package testscripts

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// An unread is a command whose stdout nobody reads, and whose stdin stays open.
type unread struct {
	*exec.Cmd
	stdin  *os.File
	stderr strings.Builder
}

// startUnread gives the command its input, and then closes the reading end of its stdout.
// If awaitOutput is set, that happens only after its first write, so that it is idle by then.
func startUnread(t *testing.T, dir, command, input string, awaitOutput bool) *unread {
	words := strings.Fields(command)
	u := &unread{Cmd: exec.Command(filepath.Join(testbin.Dir(t), words[0]), words[1:]...)}
	in, feed, err := os.Pipe()
	must(t, err)
	reader, out, err := os.Pipe()
	must(t, err)
	u.Dir, u.Env, u.Stdin, u.Stdout, u.Stderr, u.stdin = dir, []string{}, in, out, &u.stderr, feed
	if !awaitOutput {
		must(t, reader.Close())
	}
	must(t, u.Start())
	watchdog := time.AfterFunc(2*time.Minute, func() { _ = u.Process.Kill() })
	t.Cleanup(func() { watchdog.Stop(); _ = feed.Close() })
	_, err = feed.WriteString(input)
	must(t, errors.Join(err, in.Close(), out.Close()))
	if awaitOutput {
		_, err := reader.Read(make([]byte, 4096))
		must(t, errors.Join(err, reader.Close()))
	}
	return u
}

const (
	liveBegin   = `{"t":1,"op":"begin","v":1,"live":true}` + "\n"
	finiteBegin = `{"t":1,"op":"begin","v":1}` + "\n"
)

func TestAnIdleStageDiesWithItsReader(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbin.Output(t, dir, "deltapipe incr a:1 n")
	for _, stage := range []struct {
		command, input string
		writesAtOnce   bool
	}{
		{"tau --follow --key a:2", "", true},
		{"sigma n>1", liveBegin, true},
		{"sigma n>1", finiteBegin, false},
		{"pi n", liveBegin, true},
		{"phi h1 n,MAX", liveBegin, true},
		{"psi CNT", liveBegin, true},
		{"omega CNT", liveBegin, true},
		{"epsilon", liveBegin, true},
		{"mu -", liveBegin, false},
		{"nu", liveBegin, false},
		{"nu-plot n", liveBegin, false},
		{"noam-partition EAO", liveBegin, true},
		{"noam-entity merge -", liveBegin, false},
		{"noam-advise", liveBegin, false},
		{"noam-ingest --stdout --id id --events at", "", false},
	} {
		u := startUnread(t, dir, stage.command, stage.input, stage.writesAtOnce)
		t.Cleanup(func() { // so that they all wait side by side
			if err := u.Wait(); u.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGPIPE || u.stderr.Len() > 0 {
				t.Errorf("%s ended with %v\n%s", stage.command, err, &u.stderr)
			}
		})
	}
}

func TestALivePipelineEndsWithItsLastStagesStatus(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbin.Output(t, dir, "deltapipe incr a:1 n")
	pipeline := startLive(t, dir, `{ tau --follow | sigma 'n>0' | pi n | nu --no-header n | { head -n 1; exit 7; }; echo $?; } 2>&1`, nil)
	pipeline.expect(t, "1", "7", "")
	must(t, pipeline.Wait())
}

func TestACommandWithNothingToPrintOutlivesItsReader(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const record, end = `{"t":1,"op":"create","key":"a:1","set":{"n":1}}` + "\n", `{"t":9,"op":"end"}` + "\n"
	commands := []struct {
		*unread
		rest string
	}{
		{startUnread(t, dir, "deltapipe append", liveBegin+record, false), end}, // ends first, since it holds the lock
		{startUnread(t, dir, "nu-plot n -o n.svg", liveBegin+record, false), end},
		{startUnread(t, dir, "nu --no-header key", finiteBegin, false), end},
		{startUnread(t, dir, "noam-ingest --class b --id id", `{"id":`, false), "1}"},
	}
	time.Sleep(time.Second) // long enough for a stage that watches its reader to die
	for _, u := range commands {
		_, err := u.stdin.WriteString(u.rest)
		if err := errors.Join(err, u.stdin.Close(), u.Wait()); err != nil {
			t.Errorf("%v: %v\n%s", u.Args, err, &u.stderr)
		}
	}
	if got := testbin.Output(t, dir, "tau --at now | nu --no-header key"); got != "a:1\nb:1\n" {
		t.Errorf("stored %q", got)
	}
}

func TestAnEditThatCannotPrintSaysThatItCommitted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for command, result := range map[string]string{"deltapipe create a {}": "a:1", "deltapipe incr b:1 n 5": "5"} {
		u := startUnread(t, dir, command, "", false)
		if err := u.Wait(); u.ProcessState.ExitCode() != 141 || !strings.Contains(u.stderr.String(), "was committed, so do not repeat it; only its result, "+result) {
			t.Errorf("%s ended with %v\n%s", command, err, &u.stderr)
		}
	}
	// Writing to a file that is open only for reading fails on every system.
	got := testbin.Output(t, dir, `deltapipe incr b:1 n 2>&1 1</dev/null; echo "$?"; deltapipe get b:1 n`)
	if !strings.Contains(got, "was committed") || !strings.HasSuffix(got, "\n1\n6\n") {
		t.Errorf("got %q", got)
	}
}
