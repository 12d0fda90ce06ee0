package hbase

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/proto"
)

// A registry is the part of ZooKeeper where a cluster says which servers are its master and have hbase:meta.
type registry struct {
	hosts  []string
	parent string // the znode

	mu   sync.Mutex
	conn *zk.Conn // nil until it is needed, and after a fault
}

func (r *registry) master(ctx context.Context) (*pb.ServerName, error) {
	var node pb.Master
	err := r.read(ctx, "master", &node)
	return node.GetMaster(), err
}

func (r *registry) metaServer(ctx context.Context) (*pb.ServerName, error) {
	var node pb.MetaRegionServer
	err := r.read(ctx, "meta-region-server", &node)
	return node.GetServer(), err
}

func addressOf(server *pb.ServerName) string {
	return net.JoinHostPort(server.GetHostName(), strconv.Itoa(int(server.GetPort())))
}

func (r *registry) read(ctx context.Context, name string, into proto.Message) error {
	znode := path.Join(r.parent, name)
	data, err := r.get(ctx, znode)
	if errors.Is(err, zk.ErrNoNode) {
		return transient{fmt.Errorf("ZooKeeper has no %s, so HBase is not running, or the URL needs %s=PATH with its zookeeper.znode.parent", znode, znodeOption)}
	} else if errors.Is(err, zk.ErrNoAuth) {
		return fmt.Errorf("ZooKeeper does not let %s be read: %w", znode, err)
	} else if err != nil {
		return transient{fmt.Errorf("no ZooKeeper answers at %s: %w", strings.Join(r.hosts, ","), err)}
	}
	// The message comes after the byte FF, a length in four bytes, and the writer's name of that length.
	if len(data) >= 5 && data[0] == 0xFF {
		data = data[min(5+int64(binary.BigEndian.Uint32(data[1:])), int64(len(data))):]
	}
	if err := unmarshalStored(data, into); err != nil {
		return fmt.Errorf("ZooKeeper's %s is not HBase's: %w", znode, err)
	}
	return nil
}

// unmarshalStored reads a message as HBase keeps it in a znode or in hbase:meta.
func unmarshalStored(data []byte, into proto.Message) error {
	return proto.Unmarshal(bytes.TrimPrefix(data, []byte("PBUF")), into)
}

func (r *registry) get(ctx context.Context, znode string) (data []byte, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn == nil {
		const sessionTimeout = 30 * time.Second
		if r.conn, _, err = zk.Connect(r.hosts, sessionTimeout, zk.WithLogger(log.New(io.Discard, "", 0))); err != nil {
			return nil, err
		}
	}
	// The library waits for minutes on a port that accepts and then says nothing.
	ctx, cancel := context.WithTimeout(ctx, dialWait)
	defer cancel()
	type outcome struct {
		data []byte
		err  error
	}
	conn, done := r.conn, make(chan outcome, 1)
	go func() {
		data, _, err := conn.Get(znode)
		done <- outcome{data, err}
	}()
	select {
	case got := <-done:
		data, err = got.data, got.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil && !errors.Is(err, zk.ErrNoNode) {
		go conn.Close() // it waits for a server that may be gone
		r.conn = nil    // and a new connection looks the hosts up again
	}
	return data, err
}

func (r *registry) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn != nil {
		r.conn.Close()
		r.conn = nil
	}
}
