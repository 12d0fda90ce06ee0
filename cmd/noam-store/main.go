// Command noam-store keeps NoSQL stores in step with a stream.
package main

import (
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/internal/store/connect"
	"github.com/deltapipe/deltapipe/internal/store/redis"
)

func main() {
	app := &cli.App{
		Name:  "noam-store",
		Usage: "keep one of seven NoSQL stores in step with a stream",
		Description: `URL is one of
   Redis         redis://HOST:PORT/DB, rediss://…
   MongoDB       mongodb://HOST:PORT/DATABASE, mongodb+srv://…
   DynamoDB      dynamodb://REGION
   Cassandra     cassandra://HOST:PORT/KEYSPACE
   HBase         hbase://ZOOKEEPER:PORT/NAMESPACE
   Oracle NoSQL  oracle-nosql://HOST:PORT/NAMESPACE
   Couchbase     couchbase://USER@HOST/BUCKET, couchbases://…

A password that it leaves out is read from $` + store.PasswordVariable + `.
DynamoDB's credentials are those of the AWS tools. DynamoDB, Oracle NoSQL and
Couchbase are tested only against stand-ins, so try them on a spare store first.

Examples:
   tau --follow | noam-partition --rules game.rules | noam-store apply redis://localhost:6379 --state game.state
   noam-store get redis://localhost:6379 Player:mary 'games[1].opponent'
   noam-store dump mongodb://localhost/games --class Player | nu key score
   tau --at now | noam-store script cassandra > games.cql`,
		Commands: []*cli.Command{
			applyCommand(), verifyCommand(), dumpCommand(), watchCommand(), getCommand(), putCommand(), pushCommand(), deleteCommand(), incrCommand(), topCommand(), scriptCommand(),
		},
	}
	os.Exit(command.Run(app, os.Args, os.Stdin, os.Stdout, os.Stderr))
}

func retryFlag(patience string) cli.Flag {
	return &cli.StringFlag{Name: "retry", Value: patience, DefaultText: patience, Usage: "outlast a transient fault for up to `DURATION`; 0 gives up at once"}
}

func mapFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "map", Usage: "find a class under the store's own name for it, given as `Class=NAME`, such as Item=order.items or User=app:user"}
}

// storeFlags adds the flags that reach any store to a command's own.
func storeFlags(patience string, own ...cli.Flag) []cli.Flag {
	return append(own, retryFlag(patience), mapFlag(),
		&cli.StringSliceFlag{Name: "string", Usage: "Redis: keep each record of a class as a plain string that holds `Class.PATH`"},
		&cli.StringFlag{Name: "layout", Usage: "MongoDB: write documents in this `LAYOUT`, nested or flat (default: nested)"},
		&cli.StringFlag{Name: "endpoint", Usage: "DynamoDB: use the server at `URL`"},
		&cli.StringFlag{Name: "table-prefix", Usage: "DynamoDB: start the name of each table with `TEXT`"},
	)
}

// withStore runs use on the store that c's first argument names. It adds the flags that all commands share to o.
func withStore(c *cli.Context, o connect.Options, use func(*client.Client) error) error {
	patience, err := command.Patience(c.String("retry"))
	if err != nil {
		return err
	}
	if o.Strings, err = redis.ParseStrings(c.StringSlice("string")); err != nil {
		return err
	}
	address := c.Args().First()
	o.Layout, o.Numbers, o.Endpoint, o.TablePrefix = c.String("layout"), c.String("numbers"), c.String("endpoint"), c.String("table-prefix")
	opened, err := connect.Open(c.Context, address, o)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }() // every write has been acknowledged, or reported
	conn := &client.Client{Store: opened, Name: connect.Name(address), RetryFor: patience, Warn: command.Warner(c)}
	if conn.Names, err = client.ParseNames(c.StringSlice("map"), opened); err != nil {
		return err
	}
	for class, name := range conn.Names {
		if o.Strings[class] != nil || slices.ContainsFunc(o.Ranks, func(r *redis.Rank) bool { return r.Class() == class }) {
			return fault.Usage("--rank and --string go by the keys in Redis, where %s is %s; use that name, which must then have no colon", class, name)
		}
	}
	if command.IsTerminal(os.Stderr) {
		conn.Retrying = func(err error) { conn.Warn.Printf("%v; trying again for up to %v", err, patience) }
	}
	if err := use(conn); err != nil {
		return err
	}
	for _, class := range o.Strings {
		class.Report(conn.Warn)
	}
	return nil
}
