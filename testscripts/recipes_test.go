package testscripts

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// The recipes that need a server or a running process are here; the others are in recipes/.

func script(name string) string {
	return "'" + filepath.Join(testbin.Root(), "scripts", name) + "'"
}

func TestAlertTellsOfEachStartAndStop(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	record := func(hosts string) { testbin.Output(t, dir, "echo '"+hosts+"' | noam-ingest --class host --id id") }
	record(`[{"id":"a","load":9},{"id":"$(b)","load":1}]`)

	// The command fails each time, which must not end the watch.
	alert := testbin.Shell(t, dir, script("recipes/alert")+" 'load>8' sh -c 'cat; false'")
	alert.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := alert.StdoutPipe()
	if err == nil {
		err = alert.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = syscall.Kill(-alert.Process.Pid, syscall.SIGKILL)
		_ = alert.Wait()
	}()
	lines := bufio.NewScanner(output)
	expect := func(want string) {
		t.Helper()
		if !lines.Scan() || !strings.HasSuffix(lines.Text(), want) {
			t.Fatalf("got %q, want …%s", lines.Text(), want)
		}
	}
	expect(`"@op":"create","key":"host:a"}`)
	record(`[{"id":"a","load":10},{"id":"$(b)","load":9}]`)
	expect(`"@op":"create","key":"host:$(b)"}`)
	record(`[{"id":"a","load":2},{"id":"$(b)","load":9}]`)
	expect(`"@op":"delete","key":"host:a"}`)
}

func TestDemo(t *testing.T) {
	testbin.Long(t)
	t.Parallel()
	testbin.Need(t, "ps")
	dir := t.TempDir()
	output, err := testbin.Shell(t, dir, script("demo")).CombinedOutput()
	if page, err := os.ReadFile(filepath.Join(dir, "demo.html")); !strings.Contains(string(page), `"class":"process"`) {
		t.Errorf("there is no report: %v", err)
	}
	if text := string(output); err != nil || strings.Contains(text, "warning") || !strings.Contains(text, "class process\n") {
		t.Errorf("%v:\n%s", err, text)
	}
}
