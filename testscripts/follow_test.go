package testscripts

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

func TestFollow(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbin.Output(t, dir, "deltapipe incr a:1 n --time 10 && deltapipe incr a:1 n --time 20")
	follower := startLive(t, dir, "tau --follow", nil)
	follower.expect(t, `{"t":20,"op":"begin","v":1,"live":true,"follows":{"a":{"first":10,"clock":20,"past":"a"}}}`,
		`{"t":20,"op":"state","key":"a:1","set":{"n":2}}`, `{"t":20,"op":"tick"}`)
	testbin.Output(t, dir, `deltapipe compact && echo '{"c":"x","id":1}{"c":"y","id":1}' | noam-ingest --class-from c --id id --ignore c --ignore id --time 30`)
	follower.expect(t, `{"t":30,"op":"create","key":"x:1","set":{}}`, `{"t":30,"op":"create","key":"y:1","set":{}}`,
		`{"t":30,"op":"tick","polls":{"x":[30],"y":[30]},"follows":{"x":{"first":30,"clock":30,"past":"x"},"y":{"first":30,"clock":30,"past":"y"}}}`)
	follower.interrupt(t, `{"t":30,"op":"end"}`)

	matches := startLive(t, dir, "tau 0 --follow | sigma 'n>1' | nu --epoch", nil)
	matches.expect(t, `{"time":20,"key":"a:1","n":2}`)
	testbin.Output(t, dir, "deltapipe incr a:1 n --time 40")
	matches.expect(t, `{"time":40,"key":"a:1","n":3}`)
	matches.interrupt(t)
}

func TestAFollowerKeepsEachClassOnItsOwnTime(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbin.Output(t, dir, "deltapipe incr behind:1 n --time 10 && deltapipe incr ahead:1 n --time 1000")
	const rows = " | nu --format jsonl --epoch time n"
	one := startLive(t, dir, "tau --follow --class behind"+rows, nil)
	one.expect(t, `{"time":10,"n":1}`)
	both := startLive(t, dir, "{ tau --follow --key ahead:1 --key behind:2; echo $? >&2; } 2>&1 >stream | { until [ -s stream ]; do sleep .05; done; echo ready; cat; }", nil)
	both.expect(t, "ready")
	testbin.Output(t, dir, "deltapipe incr behind:1 n --time 20 && deltapipe incr behind:1 n --time 30")
	one.expect(t, `{"time":20,"n":2}`, `{"time":30,"n":3}`)
	one.interrupt(t)
	both.expect(t, "tau: class behind has a commit dated 1970-01-01T00:00:20Z, but the stream has reached 1970-01-01T00:16:40Z; "+
		"classes keep their own clocks, so give each its own follower, as with --class behind", "1")
}

func TestPollersThatStartTogetherMayFinishInAnyOrder(t *testing.T) {
	t.Parallel()
	dir, now := t.TempDir(), time.Now().Unix()
	poll := func(class string, at int64) {
		testbin.Output(t, dir, fmt.Sprintf(`echo '{"id":1,"ago":%d}' | noam-ingest --class %s --id id --time %d`, now-at, class, at))
	}
	poll("slow", now-121)
	poll("slow", now-61)
	follower := startLive(t, dir, "tau --follow | nu --format jsonl ago", nil)
	follower.expect(t, `{"ago":61}`)
	poll("quick", now)
	time.Sleep(300 * time.Millisecond) // for the follower to see that commit alone
	poll("slow", now-1)
	follower.expect(t, `{"ago":1}`, `{"ago":0}`)
	follower.interrupt(t)
}

func TestAFollowerMarksADeadPoller(t *testing.T) {
	t.Parallel()
	dir, then := t.TempDir(), time.Now().Unix()-30
	poll := func(at int64) {
		testbin.Output(t, dir, fmt.Sprintf(`echo '{"id":1}' | noam-ingest --id id --stale 1s --time %d`, at))
	}
	line := func(at int64, rest string) string { return fmt.Sprintf(`{"t":%d,"op":%s}`, at, rest) }
	poll(then)
	follower := startLive(t, dir, "tau --follow 2>/dev/null", nil)
	follower.lines.Scan()
	follower.expect(t, line(then, `"state","key":"record:1","set":{"id":1}`), line(then, fmt.Sprintf(`"tick","polls":{"record":[%d]}`, then)),
		line(then+1, `"tick","unobserved":["*","record"],"paused":["*","record"],"usual":0`), line(then+1, fmt.Sprintf(`"tick","stopped":{"record":%d}`, then)))
	poll(then + 30)
	follower.expect(t, line(then+30, fmt.Sprintf(`"tick","unobserved":[],"polls":{"record":[%d]}`, then+30)))
}

func TestAFeedThatIsDatedBehindIsNotTakenForDead(t *testing.T) {
	t.Parallel()
	dir, then := t.TempDir(), time.Now().Unix()-1800
	poll := func(at int64) {
		testbin.Output(t, dir, fmt.Sprintf(`echo '{"id":1,"n":%d}' | noam-ingest --id id --stale 5m --time %d`, at-then, at))
	}
	poll(then)
	follower := startLive(t, dir, "tau --follow 2>/dev/null | nu --format jsonl n", nil)
	follower.expect(t, `{"n":0}`)
	time.Sleep(300 * time.Millisecond) // for its first search for dead pollers
	poll(then + 60)
	follower.expect(t, `{"n":60}`)
	follower.interrupt(t)
}

func TestADeadFeedThatIsDatedHoursBehindGivesNoSamples(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbin.Output(t, dir, `for t in 0 1; do echo '{"id":1,"n":7}' | noam-ingest --id id --stale 1s --time $t; done; sleep 1`)
	for name, operators := range map[string]string{"plain": "cat", "summary": "phi 1s n,MAX | psi n.MAX,SUM"} {
		startLive(t, dir, fmt.Sprintf("tau 0 --follow 2>/dev/null | %s | nu -o %s.prom", operators, name), nil)
	}
	await := func(condition string) {
		testbin.Output(t, dir, "for i in $(seq 500); do "+condition+" && exit; sleep .02; done; exit 1")
	}
	await("[ -e plain.prom ] && [ -e summary.prom ] && ! grep -q ' 7$' plain.prom summary.prom")
	testbin.Output(t, dir, `echo '{"id":1,"n":7}' | noam-ingest --id id --stale 1h --time 2`)
	await("grep -q ' 7$' plain.prom && grep -q ' 7$' summary.prom")
}

func TestAReplicaOfEventsRefusesOnlyWhatTheyRepeated(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ingest := func(class, event string) {
		testbin.Output(t, dir, fmt.Sprintf("echo '%s' | noam-ingest --class %s --id id --events at", event, class))
	}
	ingest("a", `{"id":1,"at":10,"x":1,"y":1}`)
	replica := startLive(t, dir, "tau 0 --follow | { tee /dev/fd/3 | deltapipe append --db copy; } 3>&1", nil)
	replica.lines.Scan()
	ingest("a", `{"id":1,"at":20,"x":2,"y":1}`)
	ingest("b", `{"id":1,"at":30,"x":3,"y":1} {"id":1,"at":40,"x":4,"y":1}`)
	testbin.Output(t, dir, "for i in $(seq 500); do deltapipe get --db copy b:1 2>&1 | grep -q 40 && exit; sleep .02; done; exit 1")
	for class, sum := range map[string]string{"a": "3", "b": "7"} {
		got := testbin.Output(t, dir, fmt.Sprintf("for path in x y; do tau --db copy --class %s | phi all $path,SUM | nu --no-header $path.SUM; done 2>&1; true", class))
		if !strings.HasPrefix(got, sum+"\n") || !strings.Contains(got, "y,SUM may miss events") {
			t.Errorf("the sums of class %s are %s", class, got)
		}
	}
}

func TestALiveSumRefusesEventsThatBeginLater(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbin.Output(t, dir, `echo '{"id":1,"n":1}' | noam-ingest --class a --id id --time 5`)
	sums := startLive(t, dir, "tau 0 --follow | phi m1 n,SUM 2>&1 | grep --line-buffered -e begin -e b:1 -e 'may miss'", nil)
	sums.lines.Scan()
	testbin.Output(t, dir, `echo '{"id":1,"at":10,"n":5} {"id":1,"at":20,"n":5} {"id":1,"at":90,"n":1}' | noam-ingest --class b --id id --events at`)
	sums.lines.Scan()
	if !strings.Contains(sums.lines.Text(), "n,SUM may miss events of class b") {
		t.Errorf("got %s", sums.lines.Text())
	}
}

// noam-store apply takes all that comes before the first plain tick for the whole snapshot.
func TestSpansOfThePastEndWithNoTick(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbin.Output(t, dir, "for t in 0 60 120 180; do deltapipe incr a:$t n --time $t; done")
	for _, spans := range []string{"phi m1 n,MAX", "lambda --per 1m"} {
		follower := startLive(t, dir, "tau 0 --follow | "+spans, nil)
		for follower.lines.Scan() && !strings.Contains(follower.lines.Text(), `"op":"tick"`) {
		}
		if got := follower.lines.Text(); got != `{"t":120,"op":"tick"}` {
			t.Errorf("the first tick of %s is %s", spans, got)
		}
	}
}

func TestAPollThatChangesNothingBringsWhatIsDue(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	poll := func(time, hosts string) {
		testbin.Output(t, dir, "echo '"+hosts+"' | noam-ingest --class host --id id --time "+time)
	}
	const hot, cool = `{"id":1,"load":9}`, `{"id":1,"load":2}`
	testbin.Output(t, dir, "deltapipe incr info:1 rack --time 10")
	poll("10", hot)
	alert := startLive(t, dir, "tau 0 --follow | chi info rack | sigma --for 10m 'load>8' | nu --format jsonl --epoch time key rack", nil)
	spells := startLive(t, dir, "tau 0 --follow | sigma --bridge 1m 'load>8' | lambda | nu --format jsonl life.duration", nil)
	poll("700", hot)
	alert.expect(t, `{"time":610,"key":"host:1","rack":1}`)
	poll("710", cool)
	poll("771", cool)
	spells.expect(t, `{"life.duration":700}`)
	alert.interrupt(t)
	spells.interrupt(t)
}

func TestAReplicaResumesAfterAPruneButNotAfterABackfill(t *testing.T) {
	t.Parallel()
	const script = `poll() { echo "{\"id\":1,\"n\":$1}" | noam-ingest --id id --time "$@"; }
untilPresent() { while read -r line; do echo "$line"; case $line in *'"past":true'* | *unobserved*) ;; *'"tick"'*) echo "${line%%,*},\"op\":\"end\"}"; break; esac; done; }
copy() { tau 0 --follow | untilPresent | deltapipe append --db copy "$@" 2>&1; }
poll 10 && poll 20 && poll 30 && copy
poll 40 && deltapipe prune --before 25 --yes >/dev/null 2>&1 && copy
poll 35 --late && copy
poll 50 && copy --mirror && poll 60 && copy
tau --db copy | nu --no-header n | xargs`
	got := testbin.Output(t, t.TempDir(), script)
	if want := "deltapipe append: the past of class record was changed by --late or erase after this database copied it; " +
		"make a new copy, or add --mirror to go on from the stream's state\n10 20 30 40 50 60\n"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
