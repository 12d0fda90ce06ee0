package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// IsBroken reports whether err is a connection that could not be made, or that ended early.
func IsBroken(err error) bool {
	_, ofNetwork := errors.AsType[net.Error](err)
	return ofNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// Pauses returns waits that grow from first to longest.
func Pauses(first, longest time.Duration) backoff.BackOff {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = first, longest
	return pauses
}

// Await calls poll until a table is ready or poll fails. The subject names the table in an error.
func Await(ctx context.Context, subject string, poll func() (ready bool, err error)) error {
	const longest = 5 * time.Minute
	notReady := fmt.Errorf("%s is not ready after %v; try again later", subject, longest)
	_, err := backoff.Retry(ctx, func() (bool, error) {
		ready, err := poll()
		if err != nil || ready {
			return ready, backoff.Permanent(err)
		}
		return false, notReady
	}, backoff.WithBackOff(Pauses(20*time.Millisecond, 2*time.Second)), backoff.WithMaxElapsedTime(longest))
	return err
}
