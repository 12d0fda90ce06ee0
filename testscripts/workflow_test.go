package testscripts

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// runWorkflow runs the scripts of the recipe's first job as GitHub would, in a new directory
// and with none of our commands on PATH. It returns the page that would be published, even after a failure.
func runWorkflow(t *testing.T, settings map[string]string) (page, output string, err error) {
	text, err := os.ReadFile(filepath.Join(testbin.Root(), "scripts/recipes/github-actions.yml"))
	must(t, err)
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Run       string
				Env, With map[string]string
			}
		}
	}
	must(t, yaml.Unmarshal(text, &workflow))
	dir, site := t.TempDir(), ""
	var failure error
	for _, step := range workflow.Jobs["poll"].Steps {
		site = step.With["path"]
		if failure != nil {
			continue
		}
		added, _ := os.ReadFile(filepath.Join(dir, "path"))
		cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir = dir
		cmd.Env = []string{
			"PATH=" + strings.ReplaceAll(string(added), "\n", ":") + "/usr/bin:/bin", "HOME=" + dir,
			"RUNNER_TEMP=" + dir, "GITHUB_PATH=" + filepath.Join(dir, "path"), "GITHUB_OUTPUT=" + filepath.Join(dir, "outputs"), "AWS_EC2_METADATA_DISABLED=true",
		}
		for name, expression := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+settings[strings.Trim(expression, "${ }")])
		}
		printed, err := cmd.CombinedOutput()
		output, failure = output+string(printed), err
	}
	if outputs, _ := os.ReadFile(filepath.Join(dir, "outputs")); string(outputs) != "page=made\n" {
		return "", output, failure
	}
	index, err := os.ReadFile(filepath.Join(dir, site, "index.html"))
	return string(index), output, errors.Join(failure, err, os.RemoveAll(dir))
}

func TestTheWorkflowKeepsAHistoryAcrossMachines(t *testing.T) {
	t.Parallel()
	endpoint := os.Getenv("DELTAPIPE_TEST_SEAWEEDFS")
	if endpoint == "" || os.Getenv("DELTAPIPE_TEST_DIST") == "" {
		testbin.Skip(t, "this needs scripts/with-buckets, and the output of make dist in DELTAPIPE_TEST_DIST")
	}
	tarball := glob(t, filepath.Join(os.Getenv("DELTAPIPE_TEST_DIST"), "deltapipe-*-"+runtime.GOOS+"-"+runtime.GOARCH+".tar.gz"))[0]
	var polls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/tarball" {
			http.ServeFile(w, r, tarball)
		} else if n := polls.Add(1); n == 2 {
			http.Error(w, "down", http.StatusNotFound)
		} else {
			_, _ = fmt.Fprintf(w, `{"data":{"stations":[{"station_id":"a","num_bikes_available":%d}]}}`, n)
		}
	}))
	defer server.Close()
	settings := map[string]string{
		"vars.DELTAPIPE_TARBALL": server.URL + "/tarball", "vars.FEED": server.URL + "/feed", "vars.AWS_ENDPOINT_URL": endpoint,
		"secrets.AWS_ACCESS_KEY_ID": "test", "secrets.AWS_SECRET_ACCESS_KEY": "test",
	}
	if _, output, err := runWorkflow(t, settings); err == nil || !strings.Contains(output, "set it to s3://") {
		t.Errorf("without a bucket: %v: %s", err, output)
	}

	settings["vars.DELTAPIPE_DB"] = "s3://deltapipe-test/workflow-" + rand.Text()
	for run, want := range []string{`"num_bikes_available":1}`, `"state":"failing"`, `,0,1,3]]`} { // the feed is down for the second run
		page, output, err := runWorkflow(t, settings)
		if good := run != 1; (err == nil) != good || (output == "") != good || !strings.Contains(page, want) {
			t.Errorf("the run that should show %q: %v: %s", want, err, output)
		}
	}
}
