package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func nest(levels int) string { return strings.Repeat("[", levels) + "1" + strings.Repeat("]", levels) }

func filler(bytes int) string { return `"` + strings.Repeat("x", bytes) + `"` }

func TestLimitsAreEnforcedAtTheirEdges(t *testing.T) {
	const mongoOverhead, dynamoOverhead = 42, 24 // for Game:1 with the field a
	for _, c := range []struct {
		kind                kind
		fits, breaks, cause string
	}{
		{nestedKind, filler(16<<20 - mongoOverhead), filler(16<<20 - mongoOverhead + 1), "16 MiB"},
		{nestedKind, nest(99), nest(100), "100 levels"},
		{nestedKind, strings.Repeat("7", 34), strings.Repeat("7", 35), "34 digits"},
		{flatKind, `"😀"`, `{"\ud83d":1}`, "surrogate"},
		// moto refuses a little earlier than DynamoDB; see the package dynamo for the exact edge.
		{dynamoKind, filler(390 << 10), filler(400<<10 - dynamoOverhead + 1), "400 KB"},
		{dynamoKind, nest(31), nest(32), "32 levels"},
		{dynamoKind, strings.Repeat("7", 38) + "00", "0." + strings.Repeat("7", 39), "38 digits"},
		{dynamoKind, "9.9e125", "10e125", "range"},
		{dynamoKind, "0.1e-129", "0.9e-130", "range"},
		{dynamoKind, `"\\ud800"`, `"\ud800"`, "surrogate"},
	} {
		t.Run(c.kind.name+"/"+c.cause, func(t *testing.T) {
			s := c.kind.open(t, c.kind.host(t))
			streamtest.Must(t, s.apply(true, lines(create("Game:1", `{"a":`+c.fits+`}`))))
			expectError(t, s.apply(false, lines(create("Game:0", `{}`), create("Game:1", `{"a":`+c.breaks+`}`))), "Game:1", c.cause, "nothing was written")
			expectError(t, s.Put(t.Context(), at(t, "Game:1", "a", edit.AnyVersion), []byte(c.breaks)), "Game:1", c.cause)
			s.expect(t, `{"Game:1":{"a":`+c.fits+`}}`)
			streamtest.Must(t, s.apply(false, lines(create("Game:1", `{}`), remove("Game:1"))))
		})
	}
}

// intercept puts a proxy before the emulator, for what only the real DynamoDB does.
func intercept(t *testing.T, handle func(operation string, body []byte, forward func(body []byte) []byte) []byte) *subject {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: dynamoKind.host(t)})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			t.Error(err)
		}
		_, operation, _ := strings.Cut(request.Header.Get("X-Amz-Target"), ".")
		reply := httptest.NewRecorder()
		body = handle(operation, body, func(body []byte) []byte {
			request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
			proxy.ServeHTTP(reply, request)
			return reply.Body.Bytes()
		})
		w.WriteHeader(reply.Code)
		if _, err := w.Write(body); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(front.Close)
	return dynamoKind.open(t, front.Listener.Addr().String())
}

func TestDynamoDBGetsNoLongExpressionAndNoEmptyName(t *testing.T) {
	var updates atomic.Int32
	s := intercept(t, func(operation string, body []byte, forward func([]byte) []byte) []byte {
		var request struct{ UpdateExpression, ConditionExpression string }
		if err := json.Unmarshal(body, &request); err != nil || max(len(request.UpdateExpression), len(request.ConditionExpression)) > 4096 || bytes.Contains(body, []byte(`"":{`)) {
			t.Errorf("DynamoDB would refuse this %s: %.200s", operation, body)
		}
		if operation == "UpdateItem" {
			updates.Add(1)
		}
		return forward(body)
	})
	for _, fields := range []int{0, 20, 500} {
		v := map[string]map[string]int{}
		for i := range fields {
			v[fmt.Sprint("f", i)] = map[string]int{"": fields}
		}
		streamtest.Must(t, s.Put(t.Context(), edit.Edit{Key: "Game:1", IfVersion: edit.AnyVersion}, []byte(streamtest.Encode(v))))
		s.expect(t, `{"Game:1":`+streamtest.Encode(v)+`}`)
	}
	expectError(t, s.Delete(t.Context(), edit.Edit{Key: "Game:1", IfVersion: s.version(t, "Game:1")}), "leave out --if-version")
	if updates.Load() != 1 {
		t.Fatalf("%d updates were sent, want only the short one", updates.Load())
	}
}
