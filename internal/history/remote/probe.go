package remote

import (
	"context"
	"errors"
	"fmt"

	"github.com/cenkalti/backoff/v5"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// probeFile is written only to see that the server turns the write down.
const probeFile = "condition.test"

// checkCondition refuses a server that takes a write whose condition fails, since racing writers would lose commits there.
// One write may pass, for it may be the one that makes the object.
func (r *remote) checkCondition(condition string) error {
	for range 2 {
		if err := r.putProbe(condition); errors.Is(err, bucket.ErrCondition) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ignoresConditions(r.place)
}

// putProbe repeats the write until the server answers.
func (r *remote) putProbe(condition string) error {
	_, err := backoff.Retry(context.Background(), func() (struct{}, error) {
		err := r.store.Put(probeFile, []byte("deltapipe tests conditional writes on this object.\n"), condition)
		if !errors.Is(err, bucket.ErrUnanswered) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(newPauses()), backoff.WithMaxTries(mostAttempts))
	return err
}

func ignoresConditions(place string) error {
	return fmt.Errorf("the server of %s ignores the condition on a write, so writers could undo each other's commits; upgrade it, or use another", place)
}

// checkServer comes before the first write of each process. The database may have been moved to this server since it was made.
func (r *remote) checkServer() error {
	if r.trusted.Load() {
		return nil
	}
	err := r.checkCondition(`"00000000000000000000000000000000"`)
	r.trusted.Store(err == nil)
	return err
}
