package poll

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

const token = "tok-4f9a1c77e2b05d38aa61"

// A site is a database, and a server to poll into its class P.
type site struct {
	t         *testing.T
	dir, url  string
	recording ingest.Options
	stderr    strings.Builder
}

func newSite(t *testing.T, serve http.HandlerFunc) *site {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	s := &site{t: t, dir: filepath.Join(t.TempDir(), "db"), url: server.URL}
	s.recording = ingest.Options{Class: "P", IDs: []string{"id"}, Zone: time.UTC, Warn: func(w fault.Warning) { s.stderr.WriteString(w.Text) }}
	return s
}

func (s *site) poller(o Options) *Poller {
	if !strings.Contains(o.URL, "://") {
		o.URL = s.url + o.URL
	}
	o.Timeout, o.KeepsNotes = cmp.Or(o.Timeout, time.Minute), true
	p, err := New(o, s.recording, feed.Database(s.dir, db.Options{Disk: dbtest.QuickDisk{}}))
	streamtest.Must(s.t, err)
	p.firstPause = time.Millisecond
	return p
}

func (s *site) poll(o Options) error {
	err := s.poller(o).Once(context.Background())
	fmt.Fprintln(&s.stderr, err)
	return err
}

// stores checks that a poll works, and the ids that are then live.
func (s *site) stores(o Options, ids string) {
	s.t.Helper()
	streamtest.Must(s.t, s.poll(o))
	live := map[string]bool{}
	for _, e := range s.history() {
		live[e.Key] = e.Op != stream.Delete
	}
	got := ""
	for id := range 10 {
		if live[fmt.Sprint("P:", id)] {
			got += fmt.Sprint(id)
		}
	}
	if got != ids {
		s.t.Errorf("%+v: the ids are %q, want %q", o, got, ids)
	}
}

func (s *site) refuses(o Options, reason string) {
	s.t.Helper()
	if err := s.poll(o); err == nil || !strings.Contains(err.Error(), reason) {
		s.t.Errorf("%+v: got %v, want an error with %q", o, err, reason)
	}
}

func (s *site) history() []*stream.Event {
	var text strings.Builder
	query := tau.Query{Dir: s.dir, Zone: time.UTC, Now: stream.MaxTime}
	streamtest.Must(s.t, tau.Run(context.Background(), query, stream.NewWriter(&text), fault.Quiet))
	return streamtest.Parse(s.t, text.String())
}

func (s *site) view() *db.View {
	view, err := db.Read(s.dir)
	streamtest.Must(s.t, err)
	return view
}

// keepsSecret looks for any ten bytes of a secret, in all that was said and in the manifest.
func (s *site) keepsSecret(secret string) {
	s.t.Helper()
	manifest, err := os.ReadFile(filepath.Join(s.dir, "manifest.json"))
	streamtest.Must(s.t, err)
	for i := range len(secret) - 9 {
		if text := s.stderr.String() + string(manifest); strings.Contains(text, secret[i:i+10]) {
			s.t.Fatalf("%s shows in\n%s", secret[i:i+10], text)
		}
	}
}

// replies answers by the request's URI and body. A reply may start with headers, each on a line that starts with !.
func replies(pages map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		reply, known := pages[r.RequestURI+string(data)]
		if !known {
			w.WriteHeader(http.StatusNotFound)
		}
		for line := range strings.Lines(reply) {
			if name, text, _ := strings.Cut(line, ": "); name[0] == '!' {
				w.Header().Add(name[1:], strings.TrimSpace(text))
			} else {
				_, _ = io.WriteString(w, line)
			}
		}
	}
}

func TestPaging(t *testing.T) {
	s := newSite(t, replies(map[string]string{
		"/link":     "!Link: </x,y>; title=\"a, rel=next\"; rel=prev, <?p=2>; REL=\"last next\"\n" + `{"r":[{"id":1}]}`,
		"/link?p=2": `{"r":[{"id":2}]}`,
		// An empty page is no end while it has a cursor.
		"/url": `{"r":[{"id":3}],"to":"url2?"}`, "/url2?": `{"r":[],"to":"/url3"}`, "/url3": `{"r":[{"id":4}],"to":null}`,
		"/cursor?a=%2f": `{"r":[{"id":5}],"meta":{"cursor":"x&y"}}`, "/cursor?a=%2f&c=x%26y": `{"r":[],"meta":{"cursor":"x&y"}}`,
		"/page?p=0": `{"r":[{"id":6}]}`, "/page?p=1": `{"r":[{"id":7}],"next":2}`, "/page?p=2": `{"r":[],"next":3}`,
		"/offset?o=0": `{"r":[{"id":1},{"id":2}]}`, "/offset?o=2": `{"r":[{"id":3}]}`, "/offset?o=3": `{"r":[]}`,
		`/post{"v":{"after":null}}`: `{"r":[{"id":8}],"end":"a\"b"}`, `/post{"v":{"after":"a\"b"}}`: `{"r":[{"id":9}]}`,
		"/loop": "!Link: </loop2>; rel=next\n" + `{"r":[]}`, "/loop2": "!Link: </loop>; rel=next\n" + `{"r":[]}`,
		"/deaf?p=1": `{"r":[{"id":1}]}`, "/deaf?p=2": `{"r":[{"id":1}]}`,
		"/gap?p=1": `{"r":[{"id":1}]}`, "/gap?p=2": `{"busy":true}`,
		"/short":   "!X-Total-Count: 2\n" + `{"r":[{"id":1}]}`,
		"/csv?p=1": "id,v\n1,a\n", "/csv?p=2": "id,v\n2,b\n", "/csv?p=3": "",
	}))
	s.recording.Records = "r"
	s.stores(Options{URL: "/link"}, "12")
	s.stores(Options{URL: "/url", Next: "to"}, "34")
	s.stores(Options{URL: "/cursor?a=%2f", Next: "meta.cursor", Param: "c"}, "5")
	s.stores(Options{URL: "/page?p=0", Page: "p"}, "67")
	s.stores(Options{URL: "/page?p=1", Page: "p"}, "7")
	s.refuses(Options{URL: "/page", Page: "p"}, "with p=0 or p=1 in the URL")
	s.stores(Options{URL: "/offset", Offset: "o"}, "123")
	s.stores(Options{URL: "/post", Data: `{"v":{"after":null}}`, Next: "end", Param: "v.after"}, "89")
	s.refuses(Options{URL: "/loop"}, "page 2: it leads back to an earlier page")
	s.refuses(Options{URL: "/deaf", Page: "p"}, "the server does not page by p")
	s.refuses(Options{URL: "/gap", Page: "p"}, "page 2: --records r finds nothing")
	s.refuses(Options{URL: "/short"}, "a header counts 2 records, and it has 1")
	s.refuses(Options{URL: "/page?p=1"}, "next leads to a next page")
	s.refuses(Options{URL: "/cursor?a=%2f", Next: "meta.cursor"}, "name the parameter that takes it with --param")
	s.refuses(Options{URL: "/cursor?a=%2f", Next: "meta.curser", Param: "c"}, "did you mean meta.cursor?")
	s.recording.Records = ""
	s.stores(Options{URL: "/csv", Page: "p"}, "12")
}

func TestPageZeroIsAskedForUntilItIsKnownToAddNothing(t *testing.T) {
	for zero, want := range map[string]int32{`[{"id":1}]`: 1, `[]`: 1, "400": 1, "500": 2} {
		var asked atomic.Int32
		s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
			page := r.FormValue("p")
			if page == "0" {
				asked.Add(1)
			}
			reply := map[string]string{"0": zero, "1": `[{"id":1}]`, "2": `[]`}[page]
			if code, err := strconv.Atoi(reply); err == nil {
				w.WriteHeader(code)
			}
			_, _ = io.WriteString(w, reply)
		})
		s.stores(Options{Page: "p"}, "1")
		s.stores(Options{Page: "p"}, "1")
		if asked.Load() != want {
			t.Errorf("with %s, page 0 was asked for %d times, want %d", zero, asked.Load(), want)
		}
	}
}

func TestPagesWithoutEndAreRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes 10,000 requests")
	}
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprintf(w, `[{"id":%s}]`, r.FormValue("p")) })
	s.refuses(Options{Page: "p"}, "the limit of 10,000 pages")
}

func TestHeadersGoToNoOtherHost(t *testing.T) {
	other := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if sent := fmt.Sprint(r.Header); strings.Contains(sent, token) || r.Header.Get("Authorization") != "" || r.Method != http.MethodGet {
			t.Errorf("another host got a %s with %s", r.Method, sent)
		}
		_, _ = io.WriteString(w, `[{"id":2}]`)
	})
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.Header.Get("X-Key") != token || password != token:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/link", http.StatusFound)
		case r.URL.Path == "/link":
			w.Header().Set("Link", "<"+other.url+">; rel=next")
			_, _ = io.WriteString(w, `[{"id":1}]`)
		default:
			http.Redirect(w, r, other.url, http.StatusTemporaryRedirect)
		}
	})
	file := filepath.Join(t.TempDir(), "headers")
	streamtest.Must(t, os.WriteFile(file, []byte("\uFEFFAccept: */*\r\n\r\nX-Key: "+token+"\r\n"), 0o600))
	url, headers := strings.Replace(s.url, "//", "//me:"+token+"@", 1), []string{"@" + file}
	s.stores(Options{URL: url + "/moved", Headers: headers}, "12")
	s.stores(Options{URL: url + "/away?key=" + token, Headers: headers}, "2")
	s.refuses(Options{URL: url + "/away", Headers: headers, Data: "key=" + token}, "which --data is not sent to")
	s.refuses(Options{URL: url, Headers: []string{"X-Key " + token}}, "--header takes")
	s.refuses(Options{URL: url}, "401 Unauthorized")
	s.keepsSecret(token)
}

func TestAnUnchangedFeedIsNotSentAgain(t *testing.T) {
	var sent atomic.Int32
	var grown atomic.Bool
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `W/"a b"`)
		if grown.Load() && r.URL.Path != "/2" {
			w.Header().Set("Link", "</2>; rel=next")
		}
		if r.Header.Get("If-None-Match") == `W/"a b"` {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		sent.Add(1)
		_, _ = fmt.Fprintf(w, `[{"id":%d}]`, len(r.URL.Path))
	})
	for i, step := range []struct {
		flags, ids string
		grown      bool
		sent       int32
	}{{"", "1", false, 1}, {"", "1", false, 1}, {"", "1", false, 1}, {"new", "1", false, 2}, {"new", "12", true, 4}, {"new", "12", true, 6}} {
		grown.Store(step.grown)
		s.stores(Options{Flags: step.flags}, step.ids)
		if polls := s.view().Class("P").Polls.Count; sent.Load() != step.sent || polls != int64(i+1) {
			t.Errorf("step %d: %d bodies were sent, and %d polls stored", i+1, sent.Load(), polls)
		}
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	var first atomic.Pointer[time.Time]
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if first.CompareAndSwap(nil, new(time.Now())) || r.URL.RawQuery != "" {
			w.Header().Set("Retry-After", cmp.Or(r.URL.RawQuery, "1"))
			w.WriteHeader(http.StatusTooManyRequests)
		} else if waited := time.Since(*first.Load()); waited < time.Second {
			t.Errorf("it tried again after %v", waited)
		}
		_, _ = io.WriteString(w, `[{"id":1}]`)
	})
	s.stores(Options{}, "1")
	s.refuses(Options{URL: "/?3600"}, "429 Too Many Requests, and asks to wait until")
}

func TestEveryGoesOnAfterAFailure(t *testing.T) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var requests atomic.Int32
	s := newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 2:
			w.WriteHeader(http.StatusNotFound)
		case 4:
			stop()
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, `[{"id":1}]`)
	})
	streamtest.Must(t, s.poller(Options{}).Every(ctx, time.Millisecond, s.recording.Warn))
	if view := s.view(); view.Class("P").Polls.Count != 2 || len(view.Feeds()) > 0 || strings.Count(s.stderr.String(), "404") != 1 {
		t.Errorf("%d polls were stored, with the notes %v, and it said %q", view.Class("P").Polls.Count, view.Feeds(), &s.stderr)
	}
}
