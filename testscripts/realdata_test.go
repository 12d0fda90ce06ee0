package testscripts

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
	"github.com/deltapipe/deltapipe/internal/testkit/workload"
	"github.com/deltapipe/deltapipe/stream"
)

func unpacked(t *testing.T, archive string) string {
	t.Parallel()
	path, dir := testbin.Shared(t, archive), t.TempDir()
	testbin.Output(t, dir, "tar -xf '"+path+"'")
	return dir
}

func TestOsloBikes(t *testing.T) {
	dir := unpacked(t, "oslo-bikes.tar.xz")
	const flags = " --class station --records data.stations --id station_id --time-from last_updated "
	testbin.Output(t, dir, "noam-ingest"+flags+"oslo-bikes/*.json && deltapipe compact")

	got := testbin.Output(t, dir, `tau 2023-04-15 d10 --stale never |
		phi d1 num_bikes_available,PAVG num_bikes_available,MAX is_renting,PAVG |
		psi CNT num_bikes_available.PAVG,SUM num_bikes_available.MAX,MAX is_renting.PAVG,AVG |
		nu time CNT num_bikes_available.PAVG.SUM num_bikes_available.MAX.MAX is_renting.PAVG.AVG`)
	got = regexp.MustCompile(`\d+\.\d+`).ReplaceAllStringFunc(got, func(number string) string {
		f, _ := strconv.ParseFloat(number, 64)
		return strconv.FormatFloat(f, 'g', 12, 64)
	})
	if want, _ := os.ReadFile(testbin.Shared(t, "oslo-bikes.expected.tsv")); got != string(want) {
		t.Errorf("got\n%s", got)
	}
	if size, _ := strconv.Atoi(strings.TrimSpace(testbin.Output(t, dir, "find deltapipe.db -type f -exec cat {} + | wc -c"))); size == 0 || size > 1_300_000 {
		t.Errorf("the database takes %d bytes", size)
	}
	if got := testbin.Output(t, dir, "tau 2022-12-01 2023-04-20 | psi CNT | phi --align mo1 CNT,MAX | nu --no-header time 2>&1"); got != "2022-12-01T00:00:00Z\n2023-04-01T00:00:00Z\n" {
		t.Errorf("around the winter, these months have a result: %q", got)
	}

	files, _ := filepath.Glob(filepath.Join(dir, "oslo-bikes", "*.json"))
	for i := 0; i < len(files); i += 37 {
		checkSnapshotComesBack(t, dir, files[i])
	}

	testbin.Need(t, "git")
	testbin.Output(t, dir, `git init -q --bare repo && for f in oslo-bikes/*.json; do
			printf 'commit refs/heads/polls\ncommitter test <test@example.com> 1700000000 +0000\ndata 0\nM 644 inline status.json\ndata <<END\n'
			cat "$f"; printf '\nEND\n'
		done | git -C repo fast-import --quiet && git -C repo symbolic-ref HEAD refs/heads/polls &&
		noam-ingest --db from-git --repo repo --git status.json`+flags+`&& tau --stale never >files.jsonl && tau --db from-git | cmp - files.jsonl`)
}

func checkSnapshotComesBack(t *testing.T, dir, file string) {
	text, err := os.ReadFile(file)
	must(t, err)
	var snapshot struct {
		LastUpdated int64 `json:"last_updated"`
		Data        struct{ Stations []json.RawMessage }
	}
	must(t, json.Unmarshal(text, &snapshot))
	want := streamtest.State{}
	for _, station := range snapshot.Data.Stations {
		decoded := streamtest.Decode(station)
		want[fmt.Sprint("station:", decoded.(map[string]any)["station_id"])] = decoded
	}
	events := streamtest.Parse(t, testbin.Output(t, dir, fmt.Sprint("tau --at ", snapshot.LastUpdated)))
	if got := streamtest.StateAt(events, stream.MaxTime); len(want) == 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("%s did not come back", file)
	}
}

func TestKnownExploitedVulnerabilities(t *testing.T) {
	dir := unpacked(t, "kev.tar.xz")
	const ingest = "noam-ingest --records vulnerabilities --id cveID --time-from @name kev"
	if got := testbin.Output(t, dir, "! "+ingest+" --db stopped 2>&1 && deltapipe stat --db stopped"); !regexp.MustCompile(`(?s)20250226T054429Z.json: .*cut short.*last poll  2025-02-2[0-5]`).MatchString(got) {
		t.Errorf("without --skip-bad: %s", got)
	}
	if got := testbin.Output(t, dir, ingest+" --skip-bad && deltapipe stat --json"); !strings.Contains(got, `"polls":78`) {
		t.Errorf("with --skip-bad: %s", got)
	}
}

func TestNestedDocumentsSurviveEachStrategy(t *testing.T) {
	t.Parallel()
	for name, reader := range map[string]string{"countries.jsonl": "cat", "books.jsonl.xz": "xz -dc"} {
		read, dir := reader+" '"+testbin.Shared(t, name)+"'", t.TempDir()
		want := map[string]bool{}
		for line := range strings.Lines(testbin.Output(t, dir, read)) {
			want[streamtest.Encode(streamtest.Decode([]byte(line)))] = true
		}
		for _, strategy := range []string{"EAO", "ETF", "EAV"} {
			got := map[string]bool{}
			script := fmt.Sprintf("%s | noam-ingest --db %s --id _id --rule %[2]s && tau --db %[2]s | noam-partition EAO", read, strategy)
			for _, e := range streamtest.Parse(t, testbin.Output(t, dir, script)) {
				if e.Op.IsWhole() {
					got[streamtest.Encode(streamtest.Decode(e.Set[0].Value))] = true
				}
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s under %s: %d documents became %d others", name, strategy, len(want), len(got))
			}
		}
	}
}

func TestARealCatalogServersHistory(t *testing.T) {
	t.Parallel()
	got := testbin.Output(t, t.TempDir(), "tau --db '"+testbin.Shared(t, "cctools-history")+"' 2>&1 | deltapipe append && tau --at now --class wq_master | nu project workers note")
	if want := "project\tworkers\tnote\nforcefield\t10\tit's \"quoted\" \\\\ tab\\there\ncafé-ü\t25\t\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestTheWorkloadReadsAlikeFromCCToolsAndFromTheStream(t *testing.T) {
	testbin.Long(t)
	t.Parallel()
	dir := t.TempDir()
	file, err := os.Create(filepath.Join(dir, "stream.jsonl"))
	must(t, err)
	must(t, workload.Generate(2, 1, stream.NewWriter(file)))
	must(t, file.Close())
	must(t, workload.Generate(2, 1, &workload.CCTools{Dir: filepath.Join(dir, "cctools")}))
	testbin.Output(t, dir, "deltapipe append <stream.jsonl")
	for _, window := range []string{"--at 2013-02-01@12:00", "2013-02-01@23:00 h2"} {
		theirs := testbin.Output(t, dir, "tau --db cctools "+window+" | nu time key @op load1 workers memory_avail")
		if ours := testbin.Output(t, dir, "tau "+window+" | nu time key @op load1 workers memory_avail"); ours != theirs || strings.Count(ours, "\n") < 400 {
			t.Errorf("tau %s gives %d bytes from the stream, and %d from cctools", window, len(ours), len(theirs))
		}
	}
}
