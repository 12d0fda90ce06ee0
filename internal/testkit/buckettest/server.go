package buckettest

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// URL is the one bucket that the servers of the tests have.
const URL = "s3://deltapipe-test"

// ServeHTTP answers the few requests that the product makes of S3. It checks no signature.
func (m *Memory) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, key, _ := strings.Cut(r.URL.Path[1:], "/")
	if "s3://"+name != URL {
		Refuse(w, http.StatusNotFound, "NoSuchBucket")
		return
	}
	request := bucket.Request{Verb: bucket.Verb(strings.ToLower(r.Method)), Name: key, If: cmp.Or(r.Header.Get("If-Match"), r.Header.Get("If-None-Match"))}
	if r.Method == http.MethodHead {
		request.Verb = bucket.Get
	}
	if query := r.URL.Query(); query.Has("list-type") {
		request = bucket.Request{Verb: bucket.List, Name: query.Get("prefix"), Page: query.Get("continuation-token")}
	}
	var err error
	if request.Data, err = io.ReadAll(r.Body); err != nil {
		Refuse(w, http.StatusBadRequest, "IncompleteBody")
		return
	}
	switch reply, err := m.Do(request); {
	case errors.Is(err, fs.ErrNotExist):
		Refuse(w, http.StatusNotFound, "NoSuchKey")
	case err != nil:
		Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
	case request.Verb == bucket.Get:
		w.Header().Set("ETag", reply.ETag)
		http.ServeContent(w, r, key, time.Time{}, bytes.NewReader(reply.Data))
	case request.Verb == bucket.List:
		type object struct{ Key string }
		type ListBucketResult struct {
			IsTruncated           bool
			NextContinuationToken string
			Contents              []object
		}
		page := ListBucketResult{IsTruncated: reply.Next != "", NextContinuationToken: reply.Next}
		for _, name := range reply.Names {
			page.Contents = append(page.Contents, object{name})
		}
		_ = xml.NewEncoder(w).Encode(page) // the client has gone
	}
}

// Refuse sends an error as S3 spells it.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, http.StatusText(status)) // the client has gone
}

// Serve starts a server on loopback for the length of a test, and returns its address.
func Serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// Settings returns the variables that point the AWS SDK at one server, and away from the settings of whoever runs the tests.
func Settings(endpoint string) map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": "", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_SESSION_TOKEN": "", "AWS_REGION": "us-east-1",
		"AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
}

// Use points this process, and those that it starts, at a server until the test ends.
func Use(t testing.TB, handler http.Handler) {
	for name, value := range Settings(Serve(t, handler)) {
		t.Setenv(name, value)
	}
}
