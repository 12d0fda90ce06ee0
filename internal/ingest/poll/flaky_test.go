package poll

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/stream"
)

// A flakyAPI serves its records three to a page, and fails in every way it knows.
type flakyAPI struct {
	mutex   sync.Mutex
	random  *rand.Rand
	version int
	ids     []int
	// doomed tells that it has failed in this poll in a way that no retry mends.
	doomed bool
	failed map[int]int // by the way
}

const waysToFail = 12

func (a *flakyAPI) nextVersion() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.version, a.ids, a.doomed = a.version+1, a.random.Perm(15)[:a.random.IntN(12)], false
}

func (a *flakyAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if r.Header.Get("Authorization") != "Bearer "+token {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	from, _ := strconv.Atoi(r.FormValue("from"))
	to := min(from+3, len(a.ids))
	var items []string
	for _, id := range a.ids[from:to] {
		items = append(items, fmt.Sprintf(`{"id":%d,"version":%d,"error":"none of ours","total":99}`, id, a.version))
	}
	way, envelope, next := a.random.IntN(5*waysToFail), "", to
	a.failed[way]++
	switch way {
	case 0:
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
	case 1:
		w.WriteHeader(http.StatusBadGateway)
	case 2:
		panic(http.ErrAbortHandler)
	case 3: // cut, where what has come looks whole
		w.Header().Set("Content-Length", "999")
		_, _ = io.WriteString(w, `{"items":[]}`)
		return
	case 4:
		_, _ = io.WriteString(w, `{"items":[]}`)
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	case 5:
		a.doomed = true
		http.Error(w, "no such token: "+token, http.StatusForbidden)
		return
	case 6:
		a.doomed = true
		_, _ = fmt.Fprintf(w, `{"error":"the server has had too many requests with %s"}`, r.Header.Get("Authorization"))
		return
	case 7:
		a.doomed = true
		_, _ = io.WriteString(w, "<html><body>Down for maintenance</body></html>")
		return
	case 8:
		a.doomed, envelope = true, `"errors":["a shard is down"],`
	case 9:
		a.doomed = true
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusServiceUnavailable)
	case 10: // it ends early
		if to < len(a.ids) {
			a.doomed, items, next = true, nil, len(a.ids)
		}
	case 11: // a loop
		if to < len(a.ids) && from > 0 && r.URL.Path != "/offset" {
			a.doomed, next = true, from
		}
	}
	if next < len(a.ids) && r.URL.Path == "/link" {
		w.Header().Set("Link", fmt.Sprintf(`<?from=%d>; rel="next"`, next))
	} else if next < len(a.ids) && r.URL.Path == "/cursor" {
		envelope += fmt.Sprintf(`"next_cursor":"%d",`, next)
	}
	_, _ = fmt.Fprintf(w, `{%s"total":%d,"items":[%s]}`, envelope, len(a.ids), strings.Join(items, ","))
}

func TestAFlakyAPILeavesOnlyWholeSnapshots(t *testing.T) {
	t.Parallel()
	polls := 500
	if testing.Short() {
		polls = 100
	}
	api := &flakyAPI{random: rand.New(rand.NewPCG(28, 1)), failed: map[int]int{}}
	s := newSite(t, api.ServeHTTP)
	s.recording.Records = "items"
	kinds := []Options{{URL: "/link"}, {URL: "/cursor", Next: "next_cursor", Param: "from"}, {URL: "/offset", Offset: "from"}}
	var want []map[string]string
	for i := range polls {
		api.nextVersion()
		o := kinds[i%len(kinds)]
		o.Headers, o.Timeout = []string{"Authorization: Bearer " + token}, time.Minute
		err := s.poll(o)
		api.mutex.Lock()
		noted := s.view().Feeds()["P"]
		if (err != nil) != api.doomed || (noted != nil && noted.IsFailing("")) != api.doomed {
			t.Fatalf("poll %d of %s: got %v and the notes %+v, but doomed is %v", i, o.URL, err, noted, api.doomed)
		}
		if err == nil {
			want = append(want, map[string]string{})
			for _, id := range api.ids {
				want[len(want)-1][fmt.Sprint("P:", id)] = fmt.Sprint(api.version)
			}
		} else {
			s.keepsSecret(token)
			s.stderr.Reset()
		}
		api.mutex.Unlock()
	}
	for way := range waysToFail {
		if api.failed[way] == 0 {
			t.Errorf("the API never failed in way %d", way)
		}
	}

	if stored := s.view().Class("P").Polls.Count; stored != int64(len(want)) {
		t.Errorf("the history has %d polls, want %d", stored, len(want))
	}
	t.Logf("%d of %d polls were stored", len(want), polls)
	isEmpty := func(state map[string]string) bool { return len(state) == 0 }
	got, want := slices.DeleteFunc(statesOf(s.history()), isEmpty), slices.DeleteFunc(want, isEmpty)
	if !slices.EqualFunc(got, want, maps.Equal) {
		t.Errorf("the history holds\n%v\nand the API held\n%v", got, want)
	}
}

// statesOf returns each record's version, after each instant at which some changed.
func statesOf(history []*stream.Event) (states []map[string]string) {
	state, last := map[string]string{}, stream.MinTime
	for _, e := range history {
		if e.Op.HasKey() && e.Time != last {
			state, last = maps.Clone(state), e.Time
			states = append(states, state)
		}
		for _, attr := range e.Set {
			if attr.Name == "version" {
				state[e.Key] = string(attr.Value)
			}
		}
		if e.Op == stream.Delete {
			delete(state, e.Key)
		}
	}
	return states
}
