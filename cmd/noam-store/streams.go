package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/internal/store/connect"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/store/script"
	"github.com/deltapipe/deltapipe/internal/store/watch"
	"github.com/deltapipe/deltapipe/stream"
)

// classes checks the arguments of a command that takes a URL and --class.
func classes(c *cli.Context) (classglob.List, error) {
	chosen, err := command.Classes(c)
	if err != nil {
		return nil, err
	}
	for _, class := range chosen.Names() {
		if !stream.ValidClass(class) {
			return nil, fault.Usage("%q is not a class, which is made of letters, digits, _ and -; give --class once for each", class)
		}
	}
	_, err = command.Args(c, 1, 1)
	return chosen, err
}

// withClasses is withStore for a command that reads the classes of --class from it.
func withClasses(c *cli.Context, read func(*client.Client, []string) error) error {
	chosen, err := classes(c)
	if err != nil {
		return err
	}
	if len(chosen) == 0 {
		return fault.Usage("name the records to %s with --class CLASS", c.Command.Name)
	}
	return withStore(c, connect.Options{}, func(conn *client.Client) error {
		found, err := conn.Choose(c.Context, chosen)
		if err != nil {
			return err
		}
		return read(conn, found)
	})
}

func numbersFlag() cli.Flag {
	return &cli.StringFlag{Name: "numbers", Usage: "with the `STYLE` plain, write MongoDB's longs and decimals as bare numbers, " +
		"and read other programs' Redis text as JSON where it can be (default: typed)"}
}

func dumpCommand() *cli.Command {
	return &cli.Command{
		Name:      "dump",
		Usage:     "write a store's records as a checkpoint stream",
		ArgsUsage: "URL --class CLASS",
		Description: `A copy made with apply is faithful, with MongoDB's types and indexes. If it would
lack something, the dump is refused until --lossy accepts that.

Examples:
   noam-store dump mongodb://localhost/shop --class Item --map Item=order.items | deltapipe append --mirror
   noam-store dump redis://localhost --class Player | nu key score
   noam-store dump redis://localhost --class Player --class Game | noam-store apply mongodb://localhost/games`,
		Flags: storeFlags("30s",
			command.ClassFlag(),
			numbersFlag(),
			&cli.BoolFlag{Name: "lossy", Usage: "leave out what a stream cannot say, such as expiries and Redis's lists"},
			command.OutputFlag(),
		),
		Action: command.Redirected(dump),
	}
}

func dump(c *cli.Context) error {
	return withClasses(c, func(conn *client.Client, classes []string) error {
		return replicate.Dump{Client: conn, Classes: classes, Lossy: c.Bool("lossy")}.WriteTo(c.Context, stream.NewWriter(c.App.Writer), clock.Now())
	})
}

func watchCommand() *cli.Command {
	return &cli.Command{
		Name:      "watch",
		Usage:     "write a MongoDB's records, and then each change, as a live stream",
		ArgsUsage: "URL --class CLASS",
		Description: `It needs a replica set of MongoDB 6.1 or later. deltapipe append commits the
position in the change stream together with the data, and the next run reads it
from that history. So a restart neither misses nor repeats a change. If the oplog
has moved on, the classes are dumped again. A pattern is matched once, at the start.

Example:
   noam-store watch mongodb://localhost/shop --class orders --db shop.db | deltapipe append --mirror --db shop.db`,
		Flags: []cli.Flag{
			command.ClassFlag(),
			numbersFlag(), command.DBFlag(), mapFlag(), retryFlag("30s"),
		},
		Action: func(c *cli.Context) error {
			ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
			defer stop()
			return withClasses(c, func(conn *client.Client, classes []string) error {
				return watch.Run(ctx, conn, classes, command.DB(c), stream.NewWriter(c.App.Writer))
			})
		},
	}
}

func scriptCommand() *cli.Command {
	return &cli.Command{
		Name:      "script",
		Usage:     "write the stream on stdin as input for a store's own loader",
		ArgsUsage: "cassandra|hbase|couchbase|oracle-nosql",
		Description: `The script holds each record as it is at the stream's end, and deletes those that
the stream deleted. Servers have run those for Cassandra and HBase. The other two
only follow their vendors' documentation.

Examples:
   tau --at now | noam-store script cassandra > games.cql    # cqlsh -k games -f games.cql
   tau --at now | noam-store script hbase > games.rb         # hbase shell -n games.rb
   tau --at now | noam-store script couchbase > games.jsonl  # cbimport json -f lines -g %@id% …
   tau --at now | noam-store script oracle-nosql > games.kvs # kv-> load -file games.kvs`,
		Flags: []cli.Flag{command.OutputFlag()},
		Action: command.Redirected(func(c *cli.Context) error {
			args, err := command.Args(c, 1, 1)
			if err != nil {
				return err
			}
			writer, err := script.New(args[0], c.App.Writer, command.Warner(c))
			if err != nil {
				return err
			}
			return command.Consume(c, writer)
		}),
	}
}
