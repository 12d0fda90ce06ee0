package network_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/base/bucket/network"
	"github.com/deltapipe/deltapipe/internal/testkit/buckettest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

var hasty = network.Patience{Silence: 200 * time.Millisecond, Pause: time.Millisecond, Attempts: 6}

// faults are the ways in which a server fails to answer.
var faults = map[string]http.HandlerFunc{
	"silence":   func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	"hangs up":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	"slow down": func(w http.ResponseWriter, _ *http.Request) { buckettest.Refuse(w, 503, "SlowDown") },
	"a proxy": func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<html>Bad Gateway<br>", http.StatusBadGateway)
	},
	"half a body, and silence": func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "4")
		_, _ = fmt.Fprint(w, "23")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	},
	"too short a range": func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Range", "bytes 2-3/10")
		w.WriteHeader(http.StatusPartialContent)
		_, _ = fmt.Fprint(w, "23")
	},
}

// stores serves a handler, and returns its bucket both as S3 and as static files.
func stores(t *testing.T, handler http.HandlerFunc) map[string]bucket.Store {
	buckettest.Use(t, handler)
	return map[string]bucket.Store{
		"s3":   network.Open(buckettest.URL+"/a b", hasty),
		"http": network.Open(buckettest.Serve(t, handler)+"/deltapipe-test/a%20b/", hasty),
	}
}

func digits(t *testing.T) *buckettest.Memory {
	memory := &buckettest.Memory{}
	streamtest.Must(t, bucket.Store(memory.Do).Put("a b/é?", []byte("0123456789"), ""))
	return memory
}

func TestAReadIsRetried(t *testing.T) {
	for name, fault := range faults {
		memory := digits(t)
		var failures atomic.Int64
		for scheme, store := range stores(t, func(w http.ResponseWriter, r *http.Request) {
			if failures.Add(-1) >= 0 {
				fault(w, r)
			} else {
				memory.ServeHTTP(w, r)
			}
		}) {
			failures.Store(2)
			if reply, err := store.Get("é?", bucket.Range{Offset: 2, Length: 4}); err != nil || string(reply.Data) != "2345" || reply.Size != 10 {
				t.Errorf("%s, %s: %+v, %v", scheme, name, reply, err)
			}
			if !strings.Contains(name, "silence") {
				failures.Store(100)
				if _, err := store.Get("é?", bucket.Range{Offset: 2, Length: 4}); !errors.Is(err, bucket.ErrUnanswered) {
					t.Errorf("%s, always %s: %v", scheme, name, err)
				}
			}
		}
	}
}

func TestRanges(t *testing.T) {
	for scheme, store := range stores(t, digits(t).ServeHTTP) {
		for _, r := range []bucket.Range{bucket.Whole, {Offset: -3}, {Offset: -30}, {Offset: 8, Length: 5}, {Offset: 4}, {Offset: 12, Length: 1}} {
			reply, err := store.Get("é?", r)
			if from, to := r.Within(10); err != nil || reply.Size != 10 || string(reply.Data[from-reply.Offset:]) != "0123456789"[from:to] {
				t.Errorf("%s, %+v: %+v, %v", scheme, r, reply, err)
			}
		}
		if _, err := store.Get("none", bucket.Whole); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", scheme, err)
		}
	}
}

func TestOnlyAWriteWithoutAConditionIsRetried(t *testing.T) {
	var requests atomic.Int64
	store := stores(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		buckettest.Refuse(w, 500, "InternalError")
	})["s3"]
	for condition, want := range map[string]int64{"": 6, bucket.Absent: 1, `"etag"`: 1} {
		requests.Store(0)
		if err := store.Put("x", []byte("x"), condition); !errors.Is(err, bucket.ErrUnanswered) || requests.Load() != want {
			t.Errorf("if %q: %d requests, and %v", condition, requests.Load(), err)
		}
	}
}

func TestARefusalNamesItsCure(t *testing.T) {
	for _, c := range []struct {
		status             int
		code, region, want string
	}{
		{404, "NoSuchBucket", "", "there is no bucket deltapipe-test"},
		{403, "AccessDenied", "", "check the credentials"},
		{301, "PermanentRedirect", "eu-north-1", "set AWS_REGION=eu-north-1"},
		{501, "NotImplemented", "", "lacks conditional writes"},
		{409, "ConditionalRequestConflict", "", bucket.ErrCondition.Error()},
	} {
		store := stores(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", c.region)
			buckettest.Refuse(w, c.status, c.code)
		})["s3"]
		if err := store.Put("x", nil, bucket.Absent); !strings.Contains(fmt.Sprint(err), c.want) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", c.code, err)
		}
	}
}

func TestAWebServersRefusalNamesItsCure(t *testing.T) {
	for status, want := range map[int]string{401: "need no login", 403: "need no login", 200: "compressed with gzip"} {
		store := stores(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			w.WriteHeader(status)
		})["http"]
		if _, err := store.Get("x", bucket.Whole); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%d: %v", status, err)
		}
	}
}

func TestAnUntrustedCertificateIsRefused(t *testing.T) {
	server := httptest.NewTLSServer(digits(t))
	defer server.Close()
	if _, err := network.Open(server.URL, hasty).Get("x", bucket.Whole); !strings.Contains(fmt.Sprint(err), "SSL_CERT_FILE") || errors.Is(err, bucket.ErrUnanswered) {
		t.Errorf("got %v", err)
	}
}

func TestAConditionHoldsWhicheverWayTheServerWantsItsETags(t *testing.T) {
	for _, wantsQuotes := range []bool{true, false} {
		memory := digits(t)
		store := stores(t, func(w http.ResponseWriter, r *http.Request) {
			etag := r.Header.Get("If-Match")
			switch quoted := strings.HasPrefix(etag, `"`); {
			case etag == "":
			case wantsQuotes && !quoted:
				t.Error("an ETag lost its quotes for no reason")
			case !wantsQuotes:
				r.Header.Set("If-Match", `"`+etag+`"`)
			}
			memory.ServeHTTP(w, r)
		})["s3"]
		for _, text := range []string{"first", "second"} {
			old, err := store.Get("é?", bucket.Whole)
			streamtest.Must(t, errors.Join(err, store.Put("é?", []byte(text), old.ETag)))
			err = store.Put("é?", []byte("stale"), old.ETag)
			if got := string(memory.Objects()["a b/é?"]); !errors.Is(err, bucket.ErrCondition) || got != text {
				t.Errorf("quotes %v: the object has %q, after %v", wantsQuotes, got, err)
			}
		}
	}
}

func TestAcceptEncodingIsSentButNotSigned(t *testing.T) {
	memory := digits(t)
	store := stores(t, func(w http.ResponseWriter, r *http.Request) {
		signature := r.Header.Get("Authorization")
		if !strings.Contains(signature, "SignedHeaders=") || strings.Contains(signature, "accept-encoding") || r.Header.Get("Accept-Encoding") != "identity" {
			t.Errorf("%s has %v", r.Method, r.Header)
		}
		memory.ServeHTTP(w, r)
	})["s3"]
	_, getErr := store.Get("é?", bucket.Whole)
	_, listErr := store.List("", "")
	streamtest.Must(t, errors.Join(getErr, listErr, store.Put("x", nil, ""), store.Delete("x")))
}

func TestAListingGoesOnByToken(t *testing.T) {
	memory := digits(t)
	memory.Page = 1
	store := stores(t, memory.ServeHTTP)["s3"]
	streamtest.Must(t, store.Put("x", nil, ""))
	first, firstErr := store.List("", "")
	second, secondErr := store.List("", first.Next)
	if got := fmt.Sprint(first.Names, second.Names, second.Next, firstErr, secondErr); got != "[x] [é?]<nil> <nil>" {
		t.Errorf("got %s", got)
	}
	store = stores(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>")
	})["s3"]
	if _, err := store.List("", ""); !strings.Contains(fmt.Sprint(err), "gives no token") {
		t.Errorf("without a token: %v", err)
	}
}

func TestAPublicBucketDeniesWhatIsMissing(t *testing.T) {
	store := stores(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "missing"):
			buckettest.Refuse(w, http.StatusForbidden, "AccessDenied")
		case strings.HasSuffix(r.URL.Path, "blocked"):
			http.Error(w, "too many downloads", http.StatusForbidden)
		}
	})["http"]
	for _, c := range []struct {
		name    string
		missing bool
	}{{"missing", false}, {"there", false}, {"missing", true}, {"blocked", false}} {
		if _, err := store.Get(c.name, bucket.Whole); errors.Is(err, fs.ErrNotExist) != c.missing {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}

func TestARedirectStaysOnHTTPS(t *testing.T) {
	plain := buckettest.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	server := httptest.NewTLSServer(http.RedirectHandler(plain, http.StatusTemporaryRedirect))
	defer server.Close()
	for name, value := range buckettest.Settings(server.URL) {
		t.Setenv(name, value)
	}
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	streamtest.Must(t, os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	t.Setenv("AWS_CA_BUNDLE", bundle)
	if _, err := network.Open(buckettest.URL, hasty).Get("x", bucket.Whole); !strings.Contains(fmt.Sprint(err), "stays on HTTPS") || errors.Is(err, bucket.ErrUnanswered) {
		t.Errorf("got %v", err)
	}
}
