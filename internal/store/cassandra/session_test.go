package cassandra

import (
	"context"
	"testing"
)

func TestOnlyTheCallersCancellationIsFinal(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if err := blameConnection(ctx, context.Canceled); !new(Store).IsTransient(err) {
		t.Errorf("the driver's own cancellation gives %v, which is not retried", err)
	}
	cancel()
	if err := blameConnection(ctx, context.Canceled); new(Store).IsTransient(err) {
		t.Errorf("the caller's cancellation gives %v, which is retried", err)
	}
}
