package clock

import (
	"cmp"
	"os"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// ChooseZone returns the zone that --tz asks for, else the one inherited from a
// stream, else that of DELTAPIPE_TZ, else UTC. Either name may be empty.
func ChooseZone(asked, inherited string) (*time.Location, error) {
	zone, err := Zone(cmp.Or(asked, inherited, os.Getenv("DELTAPIPE_TZ")))
	if err != nil && (asked != "" || inherited == "") {
		err = fault.WithStatus(fault.StatusUsage, err)
	}
	return zone, err
}
