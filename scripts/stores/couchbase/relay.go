package main

import (
	"io"
	"net"
	"sync/atomic"

	"github.com/couchbase/gocbcore/v9/memd"
)

// A relay leads to one of the mock's services.
type relay struct {
	to       string
	received atomic.Int64
	// hangUp ends the connection that next carries the answer to a Replace, in place of that answer.
	hangUp atomic.Bool
}

// answers are what a relay reads from the mock.
type answers struct {
	net.Conn
	relay *relay
}

func (a answers) Read(data []byte) (int, error) {
	n, err := a.Conn.Read(data)
	if n > 1 && memd.CmdCode(data[1]) == memd.CmdReplace && a.relay.hangUp.Swap(false) {
		return 0, io.EOF
	}
	return n, err
}

func (r *relay) Write(data []byte) (int, error) {
	r.received.Add(int64(len(data)))
	return len(data), nil
}

func (r *relay) serve(listener net.Listener) error {
	pass := func(to net.Conn, from io.Reader) {
		_, _ = io.Copy(to, from) // it ends when either side closes
		_ = to.Close()
	}
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		server, err := net.Dial("tcp", r.to)
		if err != nil {
			return err
		}
		go pass(server, io.TeeReader(client, r))
		go pass(client, answers{server, r})
	}
}
