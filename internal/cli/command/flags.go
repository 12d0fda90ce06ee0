package command

import (
	"time"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// The flags that several commands take are defined once, so that they are
// spelled and explained alike.

// DBFlag names the database; read it with DB.
func DBFlag() cli.Flag { return operator.DBFlag.CLI() }

// DB returns the database's directory.
func DB(c *cli.Context) string { return operator.DB(c.String("db")) }

// ClassFlag chooses classes by name or pattern; read it with Classes.
func ClassFlag() cli.Flag { return operator.ClassFlag.CLI() }

// Classes returns the chosen classes.
func Classes(c *cli.Context) (classglob.List, error) { return classglob.Parse(c.StringSlice("class")) }

// DryRunFlag asks what a command would change; read it with IsDryRun.
func DryRunFlag() cli.Flag { return operator.DryRunFlag.CLI() }

// IsDryRun reports whether the command is to change nothing.
func IsDryRun(c *cli.Context) bool { return c.Bool(operator.DryRunFlag.Name) }

// ZoneFlag names the time zone; read it with Zone or StreamZone.
func ZoneFlag() cli.Flag { return operator.ZoneFlag.CLI() }

// Zone returns the zone of a command that reads no stream.
func Zone(c *cli.Context) (*time.Location, error) { return StreamZone(c, &stream.Event{}) }

// StreamZone returns the zone for the stream that begin opens.
func StreamZone(c *cli.Context, begin *stream.Event) (*time.Location, error) {
	return clock.ChooseZone(c.String("tz"), begin.Zone())
}

// Time reads a time from an argument, in c's zone.
func Time(c *cli.Context, text string) (stream.Time, error) {
	zone, err := Zone(c)
	if err != nil {
		return 0, err
	}
	return clock.Parse(text, zone, clock.Now())
}

// TimeFlag dates a write; read it with OptionalTime.
func TimeFlag() cli.Flag {
	return &cli.StringFlag{Name: "time", Usage: "record it as of `TIME` (default: now)"}
}

// IsDatedNow reports whether TimeFlag is given as now, which means the same as leaving it out.
func IsDatedNow(c *cli.Context) bool { return c.String("time") == "now" }

// OptionalTime reads a time from a flag, or returns nil if the flag is not given.
func OptionalTime(c *cli.Context, flag string) (*stream.Time, error) {
	if !c.IsSet(flag) {
		return nil, nil
	}
	t, err := Time(c, c.String(flag))
	return &t, err
}

// WaitFlag says how long a writer waits for its turn; read it with Wait.
func WaitFlag() cli.Flag {
	return &cli.StringFlag{Name: "wait", Value: "1m", DefaultText: "1m", Usage: "wait up to `DURATION` for another writer; 0 gives up at once"}
}

// Wait returns how long to wait for the database's lock.
func Wait(c *cli.Context) (time.Duration, error) { return Patience(c.String("wait")) }

// Patience reads how long to keep trying, which may be 0.
func Patience(text string) (time.Duration, error) {
	if text == "0" || text == "0s" || text == "s0" {
		return 0, nil
	}
	d, err := clock.ParseDuration(text)
	return time.Duration(min(d.Add(0, 1, time.UTC), 36500*clock.Day)) * time.Microsecond, err
}

// StateDir reads --state, which must be a folder on this machine.
func StateDir(c *cli.Context) (string, error) {
	dir := c.String("state")
	if bucket.IsURL(dir) {
		return "", fault.Usage("--state takes a directory on this machine, such as game.state")
	}
	return dir, bucket.Check(dir)
}

// ShardFlag names a share of the records; read it with shard.Parse.
func ShardFlag() cli.Flag { return operator.ShardFlag.CLI() }

// RuleFlags are --rule and --rules; read them with partition.Load.
func RuleFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "rule", Usage: "split records by this `RULE`, or EAO, ETF or EAV; earlier ones take precedence"},
		RulesFileFlag(),
	}
}

// RulesFileFlag is --rules alone.
func RulesFileFlag() cli.Flag { return operator.RulesFlag.CLI() }
