package hbase

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/deltapipe/deltapipe/internal/store"
)

const (
	dialWait = 10 * time.Second
	callWait = time.Minute // as HBase's hbase.rpc.timeout
)

// An endpoint is one service of one server.
type endpoint struct{ address, service string }

const (
	regionService = "ClientService"
	masterService = "MasterService"
)

// A caller sends each request once, on a connection that carries one at a time.
//
// It takes the place of gohbase's client, which sends a request again by itself
// when the answer is lost, so that incr could add twice. That client also has no
// TLS, and cannot put and delete in one step.
type caller struct {
	user string
	tls  *tls.Config             // nil for none
	wrap func(net.Conn) net.Conn // nil, except in tests

	mu   sync.Mutex
	idle map[endpoint][]net.Conn
}

func (c *caller) call(ctx context.Context, to endpoint, method string, request, reply proto.Message) error {
	conn, err := c.take(ctx, to)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = exchange(conn, method, request, reply)
	if !stop() {
		return ctx.Err()
	}
	if err != nil {
		_ = conn.Close() // the server closes it too after some exceptions
		if _, answered := errors.AsType[*exception](err); !answered {
			c.closeIdle() // the others are likely to be broken as well
			return c.explain(to, err)
		}
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle[to] = append(c.idle[to], conn)
	return nil
}

// explain tells a refusal of the TLS settings, which is final, from a connection that failed.
func (c *caller) explain(to endpoint, err error) error {
	network, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case untrusted:
		return fmt.Errorf("%s: %w", to.address, store.ExplainTLS(err))
	case plain:
		return fmt.Errorf("%s has no TLS; set hbase.server.netty.tls.enabled there, or leave the URL's TLS options out", to.address)
	case network != nil && network.Op == "remote error":
		return fmt.Errorf("%s refuses the connection: %w; give a client certificate that it trusts in the URL's %s", to.address, network.Err, certificateOption)
	case network != nil && network.Op == "dial":
		return transient{fmt.Errorf("the cluster has a server at %s: %w", to.address, err)}
	case c.tls == nil:
		return transient{fmt.Errorf("the connection to %s broke, as it also does if the server wants tls=true: %w", to.address, err)}
	}
	return transient{fmt.Errorf("the TLS connection to %s broke: %w", to.address, err)}
}

// take returns an idle connection, or a new one.
func (c *caller) take(ctx context.Context, to endpoint) (net.Conn, error) {
	c.mu.Lock()
	if idle := c.idle[to]; len(idle) > 0 {
		defer c.mu.Unlock()
		c.idle[to] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	c.mu.Unlock()

	dialer := &net.Dialer{Timeout: dialWait}
	dial := dialer.DialContext
	if c.tls != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: c.tls}).DialContext
	}
	conn, err := dial(ctx, "tcp", to.address)
	if err != nil {
		return nil, c.explain(to, err)
	}
	if c.wrap != nil {
		conn = c.wrap(conn)
	}
	if err := c.greet(conn, to.service); err != nil {
		_ = conn.Close()
		return nil, c.explain(to, err)
	}
	return conn, nil
}

// greet opens a connection. It names no codec, so cells travel inside the messages.
func (c *caller) greet(conn net.Conn, service string) error {
	const preamble = "HBas\x00\x50" // version 0 of the protocol, and simple authentication
	header, err := proto.Marshal(&pb.ConnectionHeader{UserInfo: &pb.UserInformation{EffectiveUser: &c.user}, ServiceName: &service})
	if err == nil {
		_, err = conn.Write(slices.Concat([]byte(preamble), binary.BigEndian.AppendUint32(nil, uint32(len(header))), header))
	}
	return err
}

// exchange sends a frame and reads one. A frame is its length in four bytes,
// a header and a message, each of the last two after its own length.
func exchange(conn net.Conn, method string, request, reply proto.Message) error {
	frame := bytes.NewBuffer(make([]byte, 4))
	for _, part := range []proto.Message{&pb.RequestHeader{CallId: new(uint32(1)), MethodName: &method, RequestParam: new(true)}, request} {
		if _, err := protodelim.MarshalTo(frame, part); err != nil {
			return err
		}
	}
	binary.BigEndian.PutUint32(frame.Bytes(), uint32(frame.Len()-4))
	if err := conn.SetDeadline(time.Now().Add(callWait)); err != nil {
		return err
	}
	if _, err := frame.WriteTo(conn); err != nil {
		return err
	}

	var length uint32
	if err := binary.Read(conn, binary.BigEndian, &length); err != nil {
		return err
	}
	answer, parts := bufio.NewReader(io.LimitReader(conn, int64(length))), protodelim.UnmarshalOptions{MaxSize: int64(length)}
	var header pb.ResponseHeader
	if err := parts.UnmarshalFrom(answer, &header); err != nil {
		return err
	}
	if thrown := header.Exception; thrown != nil {
		return newException(thrown.GetExceptionClassName(), thrown.GetStackTrace())
	}
	return parts.UnmarshalFrom(answer, reply)
}

func (c *caller) closeIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, idle := range c.idle {
		for _, conn := range idle {
			_ = conn.Close() // no request is on its way
		}
	}
	clear(c.idle)
}
