package db

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// probeFile is written only to see that the server turns the write down.
const probeFile = "condition.test"

// checkCondition refuses a server that takes a write whose condition fails, since racing writers would lose commits there.
// One write may pass, for it may be the one that makes the object.
func (r *remote) checkCondition(condition string) (err error) {
	for taken, attempt := 0, 0; attempt < mostAttempts; attempt++ {
		switch err = r.store.Put(probeFile, []byte("deltapipe tests conditional writes on this object.\n"), condition); {
		case errors.Is(err, bucket.ErrCondition):
			return nil
		case errors.Is(err, bucket.ErrUnanswered):
			pause(attempt)
		case err != nil:
			return err
		case taken == 1:
			return ignoresConditions(r.place)
		default:
			taken++
		}
	}
	return cmp.Or(err, ignoresConditions(r.place))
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
