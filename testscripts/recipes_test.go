package testscripts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// The recipes that need a server or a running process are here; the others are in recipes/.

func script(name string) string {
	return "'" + filepath.Join(testbin.Root(), "scripts", name) + "'"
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
