// Package testbin gives tests the project's real binaries, and finds the
// outside programs and data that some of them need.
package testbin

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root returns the top directory of the checkout.
func Root() string { return root }

// root is found before any test can change the directory.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

var build = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(Root(), "bin")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, ".lock")) // packages are tested side by side
	if err := lock.Lock(); err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-o", dir+"/", "./cmd/...")
	cmd.Dir, cmd.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("building the commands: %w\n%s", err, output)
	}
	return dir, errors.Join(err, lock.Unlock())
})

// Dir builds the commands if they are out of date, and returns their directory.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Shell prepares a shell script to run in dir, with the commands on its PATH.
// TZ is far from UTC, to show that it never matters.
func Shell(t testing.TB, dir, script string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "PATH="+Dir(t)+":"+os.Getenv("PATH"), "TZ=Asia/Kathmandu", "DELTAPIPE_DB=", "DELTAPIPE_TZ=")
	return cmd
}

// Output runs a shell script that must succeed, and returns its stdout.
func Output(t testing.TB, dir, script string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := Shell(t, dir, script)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return string(output)
}

// Need skips the test unless the programs are installed. Under CI it fails instead.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(t, program+" is not installed")
		}
	}
}

// Skip skips a test for want of something that .ci/run provides. Under CI it fails instead.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if strings.EqualFold(os.Getenv("CI"), "true") {
		t.Fatalf("%s, and CI may skip nothing", reason)
	}
	t.Skipf("%s; .ci/run installs what this test needs", reason)
}

// Long leaves a test to .ci/run, so that make test stays quick.
func Long(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("this takes long; leave out -short to run it")
	}
}

// Shared returns the path of a real data set kept beside the checkout, and
// skips the test where there is none.
func Shared(t testing.TB, name string) string {
	t.Helper()
	Long(t)
	path := filepath.Join(Root(), "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the real data set %s is not beside the checkout", name)
	}
	return path
}
