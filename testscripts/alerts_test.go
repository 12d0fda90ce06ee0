package testscripts

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// A webhook fails at random, before or after it has taken an event.
type webhook struct {
	sync.Mutex
	random *rand.Rand
	// events has each once, and lostReplies counts the failures that made the sender repeat one.
	events               []string
	byID                 map[string]string
	repeats, lostReplies int
}

func (h *webhook) handle(t *testing.T, w http.ResponseWriter, r *http.Request) {
	h.Lock()
	defer h.Unlock()
	var e struct{ Event, Key, Time, ID string }
	luck := h.random.IntN(16)
	if json.NewDecoder(r.Body).Decode(&e) != nil || luck == 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	row := strings.Join([]string{e.Time, e.Key, map[string]string{"firing": "create", "resolved": "delete"}[e.Event]}, "\t")
	if first, isRepeat := h.byID[e.ID]; !isRepeat {
		h.byID[e.ID], h.events = row, append(h.events, row)
	} else if first == row {
		h.repeats++
	} else {
		t.Errorf("%q has the id of %q", row, first)
	}
	if luck == 1 {
		h.lostReplies++
		w.WriteHeader(http.StatusBadGateway)
	}
}

func TestAlertsSurviveKillsAndAFailingWebhook(t *testing.T) {
	t.Parallel()
	testbin.Need(t, "curl")
	polls := 400
	if testing.Short() {
		polls = 14
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(31, 1))
	hook := &webhook{random: rand.New(rand.NewPCG(31, 2)), byID: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { hook.handle(t, w, r) }))
	defer server.Close()
	const pipeline = `tau --class host | sigma --for 1m "load>3"`
	alert := func(flags string) *exec.Cmd {
		cmd := testbin.Shell(t, dir, fmt.Sprintf("exec deltapipe alert --state state %s '%s' -- curl -fs --noproxy '*' --data-binary @- %s", flags, pipeline, server.URL))
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		return cmd
	}
	poll := func(minute, a, b, c int) {
		testbin.Output(t, dir, fmt.Sprintf(`echo '{"id":"a","load":%d}{"id":"b","load":%d}{"id":"c","load":%d}' | noam-ingest --class host --id id --time %d`, a, b, c, 1_700_000_000+60*minute))
	}
	poll(0, 0, 0, 0)
	started := time.Now()
	must(t, alert("").Run())
	patience, kills := 6*time.Since(started), 0
	for minute := 1; minute <= polls; minute++ {
		poll(minute, random.IntN(10), random.IntN(10), random.IntN(10))
		var runs []*exec.Cmd
		for range random.IntN(3) { // none, one, or two that overlap
			cmd := alert([]string{"", "", "--follow"}[random.IntN(3)])
			must(t, cmd.Start())
			runs = append(runs, cmd)
		}
		for _, cmd := range runs {
			time.Sleep(time.Duration(random.Float64() * float64(min(patience, 100*time.Millisecond))))
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have finished
			_ = cmd.Wait()
			if status := cmd.ProcessState.ExitCode(); status < 0 {
				kills++
			} else if status > 1 {
				t.Fatalf("alert ended with status %d", status)
			}
		}
	}
	for tries := 1; alert("").Run() != nil; tries++ {
		if tries == 5 {
			t.Fatal("alert keeps failing")
		}
	}
	server.Close()
	rows := strings.Split(testbin.Output(t, dir, pipeline+" | nu --no-header time key @op"), "\n")
	want := slices.DeleteFunc(rows, func(row string) bool { return row == "" || strings.HasSuffix(row, "update") })
	slices.Sort(want)
	if !slices.Equal(hook.events, want) || len(want) < polls/3 {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(hook.events, "\n"), strings.Join(want, "\n"))
	}
	if kills == 0 || hook.repeats > kills+hook.lostReplies {
		t.Errorf("%d events were repeated after %d kills and %d lost replies", hook.repeats, kills, hook.lostReplies)
	}
	t.Logf("%d events, %d kills, %d repeats", len(want), kills, hook.repeats)
}

// keysOnly is a command that prints an event's kind and key.
const keysOnly = ` -- sed -E 's/\{"event":"([a-z]*)","key":"([^"]*)".*/\1 \2/'`

func TestALiveAlertGoesByTheClockOfEachClass(t *testing.T) {
	t.Parallel()
	dir, now := t.TempDir(), time.Now().Unix()
	poll := func(load, minutesAgo int64) {
		testbin.Output(t, dir, fmt.Sprintf(`echo '{"id":"a","load":%d}' | noam-ingest --class h --id id --time %d`, load, now-60*minutesAgo))
	}
	const other = `echo '{"id":"curl"}' | noam-ingest --class pkg --id id`
	const alert = `deltapipe alert --state state 'tau | sigma --for 10m "load>8"'`
	poll(1, 60)
	testbin.Output(t, dir, other+" && "+alert+" -- cat")
	live := startLive(t, dir, alert+" --follow"+keysOnly, nil)
	for minutesAgo := int64(55); minutesAgo >= 30; minutesAgo -= 5 {
		poll(9, minutesAgo)
	}
	live.expect(t, "firing h:a")
	testbin.Output(t, dir, other)
	poll(1, 25)
	live.expect(t, "resolved h:a")
}

func TestADeadFeedFiresAndKeepsItsAlerts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const poll = `echo '{"id":"a","load":9}' | noam-ingest --class h --id id --stale `
	testbin.Output(t, dir, poll+"200ms")
	live := startLive(t, dir, `exec deltapipe alert --follow --state state 'tau | sigma "load>8"'`+keysOnly, nil)
	live.expect(t, "firing h:a", "firing @unobserved:h")
	testbin.Output(t, dir, poll+"1h")
	live.expect(t, "resolved @unobserved:h")

	second, err := testbin.Shell(t, dir, "deltapipe alert --state state --wait 0 tau -- cat").CombinedOutput()
	if err == nil || !strings.Contains(string(second), "another alert still holds state") {
		t.Errorf("a second run gave %v: %s", err, second)
	}
	must(t, live.Process.Signal(syscall.SIGTERM))
	must(t, live.Wait())
}
