package conformance

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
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
	s := k.open(t, host)
	s.tapHBase(func(request []byte) bool { sent.Add(int64(len(request))); return false }) // only ZooKeeper is behind the meter
	wrote := make(chan struct{})
	s = s.hook(func(write func() error) error {
		defer func() { wrote <- struct{}{} }()
		return write()
	})
	count := sent.Load
	if k.received != nil {
		count = func() int64 { return k.received(t) }
	}
	var rounds []string
	for i := range 501 {
		rounds = append(rounds, fmt.Sprintf(`{"moves":["e%d","d%d"],"comments":"round %d of a long game","spell":"fire"}`, i%8+1, i%7+1, i+1))
	}
	var cost int64
	streamtest.Must(t, replicate.Apply(t.Context(), s.Client, replicate.Options{Upsert: true}, func(sink stream.Sink) error {
		game := partition.NewOperator(rules, sink)
		if err := cmp.Or(sink.Write(stream.NewBegin(0, "", true)), sink.Write(&stream.Event{Op: stream.Tick})); err != nil {
			return err
		}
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
