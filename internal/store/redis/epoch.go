package redis

import (
	"context"
	"errors"
	"fmt"
	"strings"

	goredis "github.com/redis/go-redis/v9"
)

// isRefusal tells a server's no from a broken connection. INFO is a privilege.
func isRefusal(err error) bool {
	_, refused := errors.AsType[goredis.Error](err)
	return refused
}

// noteRun notices a restart, after which Redis may have any earlier state.
func (s *Store) noteRun(ctx context.Context, conn *goredis.Conn) error {
	s.connections.Add(1)
	info := conn.InfoMap(ctx, "server")
	if isRefusal(info.Err()) {
		return nil
	} else if info.Err() == nil {
		s.run.Store(new(info.Item("Server", "run_id")))
	}
	return info.Err()
}

// Epoch is the server's run_id and its count of the commands that empty a database.
// Without INFO, the server may have restarted before this process, and whenever a connection has closed.
func (s *Store) Epoch(ctx context.Context) (string, error) {
	info := s.client.InfoMap(ctx, "commandstats")
	if err := info.Err(); err != nil && (!isRefusal(err) || s.IsTransient(err)) {
		return "", explain(err)
	}
	epoch := fmt.Sprint(s.opened.UnixNano(), s.connections.Load()-int64(s.client.PoolStats().TotalConns))
	if run := s.run.Load(); run != nil {
		epoch = *run
	}
	for _, command := range []string{"flushdb", "flushall", "swapdb"} {
		calls, _, _ := strings.Cut(info.Item("Commandstats", "cmdstat_"+command), ",")
		epoch += " " + calls
	}
	return epoch, nil
}
