package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// The stores' contests need servers, whose contents they erase:
//
//	scripts/with-stores make bench BENCHFLAGS="-only 'redis|mongodb'"

const players = 200_000

func (b *bench) stores() (contests []contest) {
	if os.Getenv("DELTAPIPE_TEST_REDIS") != "" {
		const url = `"$DELTAPIPE_TEST_REDIS"`
		const empty, stored = `rm -rf state; redis-cli -u ` + url + ` flushdb`, `redis-cli -u ` + url + ` dbsize; redis-cli -u ` + url + ` hmget Player:7 name score`
		const apply = `noam-store apply ` + url + ` <"$DATA/players.jsonl"`
		contests = append(contests, contest{jobPrefix + "redis-load", []way{
			// It gets one ready-made HSET a record, with no version, and replaces whatever is there.
			{name: "redis-cli", isBaseline: true, before: empty, script: `redis-cli -u ` + url + ` --pipe <"$DATA/players.resp"`, answer: stored},
			{name: "apply", before: empty, script: apply, answer: stored, goal: 1 / 1.2},
			{name: "apply-state", before: empty, script: apply + " --state state", answer: stored, goal: 1 / 1.2},
			{name: "unchanged", before: empty + "; " + apply + " --state state", script: apply + " --state state", answer: stored},
		}})
	}
	if os.Getenv("DELTAPIPE_TEST_MONGODB") != "" {
		const url = `"$DELTAPIPE_TEST_MONGODB/bench"`
		const empty, insert = `"$BENCH" -store drop`, `"$BENCH" -store insert <"$DATA/players.bson"`
		const stored = `"$BENCH" -store find | wc -l; noam-store get ` + url + ` Player:7`
		contests = append(contests, contest{jobPrefix + "mongodb-load", []way{
			// It gets ready-made BSON.
			{name: "InsertMany", isBaseline: true, before: empty, script: insert, answer: stored},
			{name: "apply", before: empty, script: `noam-store apply ` + url + ` <"$DATA/players.jsonl"`, answer: stored, goal: 1 / 1.5},
		}}, contest{jobPrefix + "mongodb-dump", []way{
			{name: "Find", isBaseline: true, before: empty + "; " + insert, script: `"$BENCH" -store find >out`, answer: `grep -c Player out`},
			{name: "dump", before: empty + "; " + insert, script: `noam-store dump ` + url + ` --class Player >out`, answer: `grep -c Player out`, goal: 1 / 1.5},
		}})
	}
	return contests
}

func storeRecipes() map[string]string {
	recipes := map[string]string{}
	for _, format := range []string{"jsonl", "resp", "bson"} {
		recipes["players."+format] = `"$BENCH" -store ` + format + ` >"$OUT"`
	}
	return recipes
}

// storeStep writes the players in a format, or is the peer that uses MongoDB's driver directly.
func storeStep(name string) error {
	out := bufio.NewWriterSize(os.Stdout, 1<<16)
	step := map[string]func(*bufio.Writer) error{"jsonl": playersAsStream, "resp": playersAsCommands, "bson": playersAsBSON}[name]
	if step == nil {
		step = func(out *bufio.Writer) error { return useDriver(context.Background(), name, out) }
	}
	return errors.Join(step(out), out.Flush())
}

func player(i int) (key string, fields []stream.Attr) {
	return fmt.Sprint("Player:", i), []stream.Attr{
		{Name: "name", Value: fmt.Appendf(nil, `"Player number %d"`, i)},
		{Name: "email", Value: fmt.Appendf(nil, `"p%d@example.com"`, i)},
		{Name: "score", Value: fmt.Append(nil, i%1000)},
		{Name: "active", Value: []byte("true")},
		{Name: "games[1]", Value: fmt.Appendf(nil, `{"game":"Game:%d","opponent":"Player:%d"}`, i/2, i^1)},
	}
}

func playersAsStream(out *bufio.Writer) error {
	lines := stream.NewWriter(out)
	err := lines.Write(stream.NewBegin(0, "", false))
	for i := 0; i < players && err == nil; i++ {
		key, fields := player(i)
		err = lines.Write(&stream.Event{Op: stream.State, Key: key, Set: fields})
	}
	return errors.Join(err, lines.Write(&stream.Event{Op: stream.End}))
}

func playersAsCommands(out *bufio.Writer) error {
	for i := range players {
		key, fields := player(i)
		args := []string{"HSET", key}
		for _, field := range fields {
			args = append(args, field.Name, string(value.Text(field.Value)))
		}
		fmt.Fprintf(out, "*%d\r\n", len(args))
		for _, arg := range args {
			fmt.Fprintf(out, "$%d\r\n%s\r\n", len(arg), arg)
		}
	}
	return nil
}

func playersAsBSON(out *bufio.Writer) error {
	for i := range players {
		_, fields := player(i)
		whole, err := value.Assemble(append([]stream.Attr{{Name: "_id", Value: fmt.Appendf(nil, `"%d"`, i)}}, fields...))
		if err != nil {
			return err
		}
		var document bson.Raw
		if err := bson.UnmarshalExtJSON(whole, false, &document); err != nil {
			return err
		}
		out.Write(document)
	}
	return nil
}

// useDriver has the same write concern as noam-store.
func useDriver(ctx context.Context, call string, out *bufio.Writer) error {
	durable := &writeconcern.WriteConcern{W: writeconcern.WCMajority, Journal: new(true)}
	client, err := mongo.Connect(options.Client().ApplyURI(os.Getenv("DELTAPIPE_TEST_MONGODB")).SetWriteConcern(durable))
	if err != nil {
		return err
	}
	collection := client.Database("bench").Collection("Player")
	switch call {
	case "drop":
		return collection.Drop(ctx)
	case "insert":
		var documents []bson.Raw
		for in := bufio.NewReader(os.Stdin); ; {
			document, err := bson.ReadDocument(in)
			if errors.Is(err, io.EOF) {
				_, err = collection.InsertMany(ctx, documents, options.InsertMany().SetOrdered(false))
				return err
			} else if err != nil {
				return err
			}
			documents = append(documents, document)
		}
	case "find":
		cursor, err := collection.Find(ctx, bson.D{})
		if err != nil {
			return err
		}
		for cursor.Next(ctx) {
			line, err := bson.MarshalExtJSON(cursor.Current, false, false)
			if err != nil {
				return err
			}
			out.Write(append(line, '\n'))
		}
		return cursor.Err()
	}
	return fmt.Errorf("-store takes jsonl, resp, bson, drop, insert or find, and not %q", call)
}
