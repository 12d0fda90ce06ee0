package conformance

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func TestRedisRefusalsAreReportedAsThemselves(t *testing.T) {
	s := redisKind.open(t, redisKind.start(t).host)
	s.RetryFor = 0
	primary := redisKind.start(t)
	primary.kill() // a replica is read-only whether or not its primary answers
	_, port, _ := strings.Cut(primary.host, ":")
	for _, c := range []struct{ cause, cure, refusal string }{
		{"CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "OOM"},
		{"CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0", "NOREPLICAS"},
		{"REPLICAOF 127.0.0.1 " + port, "REPLICAOF NO ONE", "READONLY"},
	} {
		s.redisCLI(t, strings.Fields(c.cause)...)
		for _, err := range []error{s.apply(false, lines(create("Game:1", `{}`))), s.incr(t, "Game:1")} {
			if expectError(t, err, c.refusal); strings.Contains(err.Error(), "EXECABORT") {
				t.Errorf("got %v", err)
			}
		}
		s.redisCLI(t, strings.Fields(c.cure)...)
	}

	s.redisCLI(t, "REPLICAOF", "127.0.0.1", port)
	s.expect(t, `{}`)
	oldest, _, _ := strings.Cut(s.redisCLI(t, "CLIENT", "LIST"), " ")
	s.RetryFor = time.Minute
	refused, outcome := make(chan error, 1), make(chan error, 1)
	s.Retrying = func(err error) { refused <- err }
	go func() { outcome <- s.apply(false, lines(create("Game:1", `{"n":1}`))) }()
	select {
	case err := <-refused:
		expectError(t, err, "READONLY")
	case err := <-outcome:
		t.Fatalf("apply did not try again: %v", err)
	}
	s.redisCLI(t, "REPLICAOF", "NO", "ONE")
	streamtest.Must(t, <-outcome)
	s.expect(t, `{"Game:1":{"n":1}}`)
	if strings.Contains(s.redisCLI(t, "CLIENT", "LIST"), oldest+" addr") {
		t.Error("the connection to the replica was kept, so a new primary would never be reached")
	}
}

func TestADynamoDBTableThatIsBeingDeletedIsMadeAgain(t *testing.T) {
	var mu sync.Mutex
	looks := 0
	s := intercept(t, func(operation string, body []byte, forward func([]byte) []byte) []byte {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case looks >= 3:
			return forward(body)
		case operation == "DescribeTable":
			looks++
			return []byte(`{"Table":{"TableStatus":"DELETING"}}`)
		}
		return []byte(`{}`) // such a table may take writes, and loses them
	})
	streamtest.Must(t, s.apply(false, lines(create("Game:1", `{"n":1}`))))
	s.expect(t, `{"Game:1":{"n":1}}`)
}
