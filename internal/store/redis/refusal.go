package redis

import (
	"context"
	"net"
	"strings"
	"sync"

	goredis "github.com/redis/go-redis/v9"
)

// refusals is a hook that sees to the writes which a server refuses. Within a
// transaction, it gives the refusal in place of EXECABORT. After READONLY, it
// connects anew, since a failover moves the host's name to the new primary.
type refusals struct {
	mu       sync.Mutex
	conns    []net.Conn
	readOnly bool
}

func (r *refusals) DialHook(dial goredis.DialHook) goredis.DialHook {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err == nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.conns = append(r.conns, conn)
		}
		return conn, err
	}
}

// ProcessHook hangs up before a single command. Each try starts with one, when no transaction is under way.
func (r *refusals) ProcessHook(process goredis.ProcessHook) goredis.ProcessHook {
	return func(ctx context.Context, command goredis.Cmder) error {
		r.mu.Lock()
		if r.readOnly {
			for _, conn := range r.conns {
				_ = conn.Close() // it may be closed already
			}
			r.conns, r.readOnly = nil, false
		}
		r.mu.Unlock()
		return process(ctx, command)
	}
}

func (r *refusals) ProcessPipelineHook(process goredis.ProcessPipelineHook) goredis.ProcessPipelineHook {
	return func(ctx context.Context, commands []goredis.Cmder) error {
		err := causeOf(process(ctx, commands), commands)
		if goredis.HasErrorPrefix(err, "READONLY ") {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.readOnly = true
		}
		return err
	}
}

// causeOf looks behind an EXECABORT. Redis has either refused a command as it
// was queued, or has refused the EXEC itself, and then says why.
func causeOf(err error, commands []goredis.Cmder) error {
	if !goredis.IsExecAbortError(err) {
		return err
	}
	for _, command := range commands {
		if refusal := command.Err(); refusal != nil && !goredis.IsExecAbortError(refusal) {
			return refusal
		}
	}
	if _, reason, given := strings.Cut(err.Error(), "because of: "); given {
		return serverError(strings.TrimPrefix(reason, "-"))
	}
	return err
}

// A serverError is a goredis.Error.
type serverError string

func (e serverError) Error() string { return string(e) }
func (serverError) RedisError()     {}
