package oracle

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/testkit/oracleproxy"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func clientOf(t *testing.T, handler http.Handler) *client.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	s, err := Open("oracle-nosql://"+server.Listener.Addr().String(), "")
	streamtest.Must(t, err)
	return &client.Client{Store: s, Name: "the store", RetryFor: time.Minute}
}

// roundTrip puts a whole record, and returns it as it is read back.
func roundTrip(t *testing.T, c *client.Client, key, v string) (string, error) {
	if err := (edit.Editor{Client: c}).Put(t.Context(), edit.Edit{Key: key, IfVersion: edit.AnyVersion}, []byte(v)); err != nil {
		return "", err
	}
	block, err := edit.Editor{Client: c}.Get(t.Context(), key)
	if err != nil {
		return "", err
	}
	whole, err := block.Value()
	return string(whole), err
}

func TestNumbersComeBackWithTheirSize(t *testing.T) {
	c := clientOf(t, oracleproxy.New())
	const same = `[0,120,121,-119,-120,376,377,-375,-376,2147483648,9223372036854775807,-9223372036854775808,9223372036854775808,1.0,0.1]`
	for v, want := range map[string]string{same: same, `[1.10,1e2,-0,1e400]`: `[1.1,100.0,0,1` + strings.Repeat("0", 400) + `]`} {
		if got, err := roundTrip(t, c, "Game:1", v); got != want {
			t.Errorf("%s came back as %s, %v", v, got, err)
		}
	}
	if _, err := roundTrip(t, c, "Game:1", `{"a":[1,{"b":1e-400}]}`); err == nil || !strings.Contains(err.Error(), "at a[2].b: 1e-400") {
		t.Errorf("got %v, want an error that names the number's place", err)
	}
}

func TestKeysAreRefusedBeforeAnyRequest(t *testing.T) {
	c := clientOf(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	for key, cause := range map[string]string{
		"7up:1": "starts with a letter", "Blåbær:1": "a-z", strings.Repeat("x", 257) + ":1": "256", "Left:1": "reserved", "Namespace:1": "reserved", "mr_counter:1": "reserved",
		"a__b:1": "hyphen", "a_-b:1": "hyphen",
		"a:" + strings.Repeat("x", maxID+1): "32701 bytes", "a:\x00" + strings.Repeat("😀", maxID/6): "32702 bytes",
	} {
		if _, err := roundTrip(t, c, key, `{}`); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.20s: got %v, want an error with %q", key, err, cause)
		}
	}
}

func TestSimilarClassesHaveTheirOwnTables(t *testing.T) {
	c := clientOf(t, oracleproxy.New())
	for _, class := range []string{"a-b", "a_b", "a--b", "a-_b", strings.Repeat("x", 256)} {
		streamtest.Must(t, edit.Editor{Client: c}.Put(t.Context(), edit.Edit{Key: class + ":" + strings.Repeat("x", maxID), IfVersion: store.Absent}, []byte(`{}`)))
	}
}

func TestBadURLs(t *testing.T) {
	for address, cause := range map[string]string{
		"oracle-nosql://": form, "oracle-nosql://a:1,b:2": "one HTTP proxy", "oracle-nosql://a/b/c": "namespace", "oracle-nosql://a/b;c": "namespace",
	} {
		if _, err := Open(address, ""); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want an error with %q", address, err, cause)
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server got a request") }))
	defer other.Close()
	_, err := roundTrip(t, clientOf(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect)), "Game:1", `{}`)
	if err == nil || !strings.Contains(err.Error(), "redirect") || strings.Contains(err.Error(), "gave up") {
		t.Fatalf("got %v, want a refusal at once", err)
	}
}

func TestTransientFaultsAreOutlasted(t *testing.T) {
	proxy := oracleproxy.New()
	var requests atomic.Int32
	c := clientOf(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			panic(http.ErrAbortHandler)
		case 3:
			w.Header().Set("Content-Length", "100") // and the body is cut short
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	if got, err := roundTrip(t, c, "Game:1", `{"a":1}`); got != `{"a":1}` {
		t.Fatalf("got %s, %v", got, err)
	}
}
