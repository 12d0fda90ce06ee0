package conformance

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
	"github.com/deltapipe/deltapipe/stream"
)

type byteCount struct{ atomic.Int64 }

func (c *byteCount) Write(data []byte) (int, error) {
	c.Add(int64(len(data)))
	return len(data), nil
}

// relay returns an address that leads to host until it is cut off, and copies to tap what is sent there.
func relay(t testing.TB, host string, tap io.Writer) (address string, cut func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	streamtest.Must(t, err)
	open, cancel := context.WithCancel(context.Background())
	cut = func() {
		_ = listener.Close() // it may be closed already
		cancel()
	}
	t.Cleanup(cut)
	pass := func(to net.Conn, from io.Reader) {
		context.AfterFunc(open, func() { _ = to.Close() })
		_, _ = io.Copy(to, from) // it ends when either side closes
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", host); err == nil {
				go pass(server, io.TeeReader(client, tap))
				go pass(client, server)
			}
		}
	}()
	return listener.Addr().String(), cut
}

// meter returns an address that leads to host, and counts the bytes sent to it.
func meter(t testing.TB, host string) (string, *byteCount) {
	var sent byteCount
	address, _ := relay(t, host, &sent)
	return address, &sent
}

// bytesToAddARound counts all that apply sends for the 501st round of a game.
func bytesToAddARound(t testing.TB, k kind, ruleTexts ...string) int64 {
	rules, err := partition.Parse(ruleTexts...)
	streamtest.Must(t, err)
	host, sent := meter(t, k.host(t))
	s, wrote := k.open(t, host), make(chan []store.Change)
	s.tapHBase(func(request []byte) bool { sent.Add(int64(len(request))); return false }) // only ZooKeeper is behind the meter
	s.Store = inLockstep(s.Store, wrote)
	count := sent.Load
	if k.received != nil {
		count = func() int64 { return k.received(t) }
	}
	var rounds []string
	for i := range 501 {
		rounds = append(rounds, fmt.Sprintf(`{"moves":["e%d","d%d"],"comments":"round %d of a long game","spell":"fire"}`, i%8+1, i%7+1, i+1))
	}
	var cost int64
	streamtest.Must(t, s.Apply(t.Context(), replicate.Scope{}, func(sink stream.Sink) error {
		game := partition.NewOperator(rules, sink)
		for _, length := range []int{500, 501} {
			before := count()
			v := `{"id":7,"firstPlayer":"Player:mary","rounds":[` + strings.Join(rounds[:length], ",") + `]}`
			if err := game.Write(&stream.Event{Op: stream.Create, Key: "Game:7", Set: []stream.Attr{{Value: []byte(v)}}}); err != nil {
				return err
			}
			<-wrote
			cost = count() - before
		}
		return nil
	}))
	return cost
}

func TestARoundCostsAFiftiethOfItsGame(t *testing.T) {
	for _, k := range []kind{redisKind, flatKind, cassandraKind} { // for DynamoDB the size of the HTTP headers decides
		t.Run(k.name, func(t *testing.T) {
			if round, game := bytesToAddARound(t, k, "/Game/*/rounds[*]", "ETF"), bytesToAddARound(t, k, "EAO"); 50*round > game {
				t.Fatalf("a round took %d bytes, and the whole game %d", round, game)
			}
		})
	}
}

func BenchmarkAddARound(b *testing.B) {
	for _, k := range kinds {
		b.Run(k.name, func(b *testing.B) {
			var round, game int64
			for b.Loop() {
				round, game = bytesToAddARound(b, k, "/Game/*/rounds[*]", "ETF"), bytesToAddARound(b, k, "EAO")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(round), "bytes-by-round")
			b.ReportMetric(float64(game), "bytes-EAO")
			b.ReportMetric(float64(game)/float64(round), "times-fewer")
		})
	}
}

// BenchmarkLoadRedis times the real commands in turns, each into an empty
// database. redis-cli gets one ready-made HSET a record, with no version.
func BenchmarkLoadRedis(b *testing.B) {
	const records = 200_000
	server := redisKind.start(b)
	s := redisKind.open(b, server.host)
	var jsonl, resp bytes.Buffer
	fmt.Fprintln(&jsonl, begin)
	for i := range records {
		key, name, email := fmt.Sprint("Player:", i), fmt.Sprint("Player number ", i), fmt.Sprintf("p%d@example.com", i)
		game := fmt.Sprintf(`{"game":"Game:%d","opponent":"Player:%d"}`, i/2, i^1)
		fmt.Fprintln(&jsonl, create(key, fmt.Sprintf(`{"name":%q,"email":%q,"score":%d,"active":true,"games[1]":%s}`, name, email, i%1000, game)))
		args := []string{"HSET", key, "name", name, "email", email, "score", fmt.Sprint(i % 1000), "active", "true", "games[1]", game}
		fmt.Fprintf(&resp, "*%d\r\n", len(args))
		for _, arg := range args {
			fmt.Fprintf(&resp, "$%d\r\n%s\r\n", len(arg), arg)
		}
	}
	fmt.Fprintln(&jsonl, end)
	dir, noamStore := b.TempDir(), filepath.Join(testbin.Dir(b), "noam-store")
	streamtest.Must(b, os.WriteFile(filepath.Join(dir, "jsonl"), jsonl.Bytes(), 0o600))
	streamtest.Must(b, os.WriteFile(filepath.Join(dir, "resp"), resp.Bytes(), 0o600))
	load := func(file string, cmd *exec.Cmd) float64 {
		s.redisCLI(b, "FLUSHDB")
		input, err := os.Open(filepath.Join(dir, file))
		streamtest.Must(b, err)
		cmd.Stdin = input
		start := time.Now()
		streamtest.Must(b, cmd.Run())
		seconds := time.Since(start).Seconds()
		streamtest.Must(b, input.Close())
		if size := s.redisCLI(b, "DBSIZE"); size != fmt.Sprint(records) {
			b.Fatalf("%s loaded %s records", cmd.Path, size)
		}
		return seconds
	}
	var ours, theirs []float64
	for b.Loop() {
		ours = append(ours, load("jsonl", exec.Command(noamStore, "apply", s.address)))
		theirs = append(theirs, load("resp", exec.Command("redis-cli", "-u", s.address, "--pipe")))
	}
	median := func(seconds []float64) float64 { return slices.Sorted(slices.Values(seconds))[len(seconds)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "s-apply")
	b.ReportMetric(median(theirs), "s-redis-cli")
	b.ReportMetric(median(ours)/median(theirs), "times-as-long")
}
