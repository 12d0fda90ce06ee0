package testscripts

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// TestTutorialRunsAsInstalled needs what "make dist" wrote, which takes minutes. So it runs only as:
//
//	DELTAPIPE_TEST_DIST=$PWD/dist go test ./testscripts -run Installed
func TestTutorialRunsAsInstalled(t *testing.T) {
	if os.Getenv("DELTAPIPE_TEST_DIST") == "" {
		testbin.Skip(t, "DELTAPIPE_TEST_DIST does not name the output of make dist")
	}
	testbin.Need(t, "dpkg", "git", "make")
	// Each ends by removing what it installed from, and leaves the commands in usr/bin.
	for name, install := range map[string]string{
		"deb": `dpkg -x "$DELTAPIPE_TEST_DIST"/deltapipe_*_` + runtime.GOARCH + `.deb . &&
			! ls usr/bin usr/share/man/man1 | grep -Ex '(nu|pi|psi|mu)(\.1)?'`,
		"tarball": `tar -xzf "$DELTAPIPE_TEST_DIST"/deltapipe-*-` + runtime.GOOS + "-" + runtime.GOARCH + `.tar.gz &&
			PREFIX=$PWD/usr deltapipe-*/install && rm -r deltapipe-*`,
		"clone": `git clone -q 'file://` + testbin.Root() + `' clone && make -C clone install PREFIX="$PWD/usr" && rm -rf clone`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			testbin.Output(t, dir, install)
			testbin.Output(t, dir, "grep -q parquet-go usr/share/doc/deltapipe/NOTICES.txt && usr/bin/deltapipe export -o rows.csv <<END\n"+finiteBegin+`{"t":9,"op":"end"}`+"\nEND")
			tutorial := readPage(t, filepath.Join(dir, "usr/share/doc/deltapipe/docs/tutorial.md"))
			if len(tutorial.examples) == 0 {
				t.Fatal("the installed tutorial has no examples")
			}
			comparePage(t, tutorial, runPage(t, tutorial, filepath.Join(dir, "usr/bin")+":/usr/bin:/bin"))
		})
	}
}

func TestInstallLeavesOtherProgramsAlone(t *testing.T) {
	testbin.Long(t)
	t.Parallel()
	dir := t.TempDir()
	testbin.Output(t, dir, script("assemble")+" '"+testbin.Dir(t)+"' tree")
	// One rival is where a link would go, and one is elsewhere on PATH. The prefix has a space.
	const environment = `export PREFIX="$PWD/my prefix"; PATH=$PREFIX/bin:$PWD/other:/usr/bin:/bin; `
	expect := func(script, want string) {
		t.Helper()
		if got := testbin.Output(t, dir, environment+script); got != want {
			t.Fatalf("%s\nprinted %q, want %q", script, got, want)
		}
	}
	expect(`rival() { echo "echo their ${1##*/}" >"$1" && chmod +x "$1"; }
		mkdir -p other "$PREFIX/bin" && rival "$PREFIX/bin/nu" && rival other/pi
		tree/install 2>&1 >/dev/null | grep -Ec '^install: (nu|pi) is not linked'`, "2\n")
	expect(`nu; pi; deltapipe nu --version | cut -d' ' -f1,2; phi --version | cut -d' ' -f1,2`,
		"their nu\ntheir pi\nnu (deltapipe)\nphi (deltapipe)\n")
	expect(`cd "$PREFIX/share" && find . | grep -E '/_?(deltapipe-)?nu(\.1|\.fish)?$'`, "./man/man1/deltapipe-nu.1\n")
	expect(`grep '^.TH' "$PREFIX/share/man/man1/deltapipe-alert.1" | cut -d' ' -f2`, "DELTAPIPE-ALERT\n")

	expect(`ls "$PREFIX/bin" | grep deltapipe; grep -c uplot/LICENSE "$PREFIX/share/doc/deltapipe/NOTICES.txt"`, "deltapipe\n1\n")

	// An upgrade gives way to a program that came in between, and keeps a user's own link.
	expect(`cp other/pi other/phi && ln -s "$PREFIX/lib/deltapipe/bin/nu" "$PREFIX/bin/dnu" &&
		tree/install >/dev/null && phi && dnu --version | cut -d' ' -f1`, "their pi\nnu\n")
	expect(`PREFIX= "$PREFIX/lib/deltapipe/install" --uninstall && cd "$PREFIX" && find . ! -type d | sort`, "./bin/dnu\n./bin/nu\n")
	expect(`mkdir "$PREFIX/lib/deltapipe" && ! tree/install && ! tree/install --uninstall && ls "$PREFIX/lib"`, "deltapipe\n")
}
