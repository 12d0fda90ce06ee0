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
	info := conn.InfoMap(ctx, "server")
	if isRefusal(info.Err()) {
		s.unnamed.Add(1)
		return nil
	} else if info.Err() != nil {
		return info.Err()
	}
	run := info.Item("Server", "run_id")
	if last := s.run.Swap(&run); last != nil && *last != run {
		s.restarted.Store(true)
	}
	return nil
}

// Epoch is the server's run_id and its count of the commands that empty a
// database. Without INFO, any new connection may be to a new server.
func (s *Store) Epoch(ctx context.Context) (string, error) {
	info := s.client.InfoMap(ctx, "commandstats")
	if err := info.Err(); err != nil && (!isRefusal(err) || s.IsTransient(err)) {
		return "", explain(err)
	}
	epoch := fmt.Sprint(s.unnamed.Load())
	if run := s.run.Load(); run != nil {
		epoch += " " + *run
	}
	for _, command := range []string{"flushdb", "flushall", "swapdb"} {
		calls, _, _ := strings.Cut(info.Item("Commandstats", "cmdstat_"+command), ",")
		epoch += " " + calls
	}
	return epoch, nil
}

// Dropped takes an empty database for a flushed one, if Epoch cannot tell.
func (s *Store) Dropped(ctx context.Context, _ string) (bool, error) {
	if s.unnamed.Load() == 0 {
		return false, nil
	}
	size, err := s.client.DBSize(ctx).Result()
	return size == 0, explain(err)
}
