package mongo

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// The codes with which a server refuses a change stream.
const (
	tokenNotFound = 280
	historyLost   = 286
)

// startMark starts a position that is a time in the oplog. Any other is a resume token.
const startMark = "at "

// Snapshot visits the documents of some classes as of one moment, and returns the position after it.
func (s *Store) Snapshot(ctx context.Context, classes []string, visit func(*store.Block) error) (string, error) {
	var hello struct {
		Time bson.Timestamp `bson:"operationTime"`
	}
	if err := s.db.RunCommand(ctx, bson.D{{Key: "hello", Value: 1}}).Decode(&hello); err != nil {
		return "", err
	} else if hello.Time.IsZero() {
		return "", errors.New("this MongoDB is a standalone server, which has no change stream; " +
			"run noam-store dump … | deltapipe append --mirror from cron, or make it a replica set, which may have one node")
	}
	session, err := s.db.Client().StartSession(options.Session().SetSnapshot(true).SetSnapshotTime(hello.Time))
	if err != nil {
		return "", err
	}
	defer session.EndSession(ctx)
	for _, class := range classes {
		if err := s.Scan(driver.NewSessionContext(ctx, session), class, visit); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf(startMark+"%d %d", hello.Time.T, hello.Time.I+1), nil
}

// A changeEvent is the part of one that matters here.
type changeEvent struct {
	Token struct {
		Data string `bson:"_data"`
	} `bson:"_id"`
	Operation   string                `bson:"operationType"`
	ClusterTime bson.Timestamp        `bson:"clusterTime"`
	WallTime    time.Time             `bson:"wallTime"`
	Namespace   struct{ Coll string } `bson:"ns"`
	DocumentKey bson.Raw              `bson:"documentKey"`
	Document    bson.Raw              `bson:"fullDocument"`
	Update      updateDescription     `bson:"updateDescription"`
}

type updateDescription struct {
	Updated   bson.Raw `bson:"updatedFields"`
	Removed   []string `bson:"removedFields"`
	Truncated []struct {
		Field   string
		NewSize int `bson:"newSize"`
	} `bson:"truncatedArrays"`
	// Paths has the steps of each path that has a dot or a number in a name.
	Paths map[string]bson.A `bson:"disambiguatedPaths"`
}

// Watch tells an observer of each change after a position, until ctx ends or something fails.
func (s *Store) Watch(ctx context.Context, classes []string, position string, to store.Observer) error {
	changes, err := s.openChanges(ctx, classes, position)
	if err == nil {
		err = s.follow(ctx, changes, to)
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = changes.Close(closing) // or else the server forgets the cursor in time
	}
	if hasCode(err, tokenNotFound, historyLost) {
		return fmt.Errorf("the oplog has moved on, so %w", store.ErrPositionLost)
	}
	return err
}

func (s *Store) openChanges(ctx context.Context, classes []string, position string) (*driver.ChangeStream, error) {
	settings := options.ChangeStream().SetShowExpandedEvents(true).SetMaxAwaitTime(200 * time.Millisecond)
	var start bson.Timestamp
	if _, err := fmt.Sscanf(position, startMark+"%d %d", &start.T, &start.I); err == nil {
		settings.SetStartAtOperationTime(&start)
	} else {
		settings.SetResumeAfter(bson.M{"_data": position})
	}
	if len(classes) == 1 { // which takes no right to the rest of the database
		return s.db.Collection(classes[0]).Watch(ctx, driver.Pipeline{}, settings)
	}
	ours := bson.A{bson.M{"ns.coll": bson.M{"$in": classes}}, bson.M{"to.coll": bson.M{"$in": classes}}, bson.M{"ns.coll": bson.M{"$exists": false}}}
	return s.db.Watch(ctx, bson.A{bson.M{"$match": bson.M{"$or": ours}}}, settings)
}

func (s *Store) follow(ctx context.Context, changes *driver.ChangeStream, to store.Observer) error {
	var last bson.Timestamp
	for {
		if !changes.TryNext(ctx) {
			if err := changes.Err(); err != nil {
				return err
			} else if changes.ID() == 0 {
				return fmt.Errorf("the server has ended the change stream, so %w", store.ErrPositionLost)
			}
			token, _ := changes.ResumeToken().Lookup("_data").StringValueOK()
			if err := to.CaughtUp(token); err != nil {
				return err
			}
			continue
		}
		var e changeEvent
		if err := changes.Decode(&e); err != nil {
			return err
		}
		change := store.Observed{Position: e.Token.Data, Time: e.WallTime, Together: e.ClusterTime.Equal(last)}
		switch e.Operation {
		case "insert", "replace", "update", "delete":
			last, change.Key = e.ClusterTime, stream.JoinKey(e.Namespace.Coll, idText(e.DocumentKey.Lookup(idField)))
		case "drop", "rename", "dropDatabase", "invalidate":
			return fmt.Errorf("a collection was dropped or renamed, so %w", store.ErrPositionLost)
		default:
			continue
		}
		var err error
		if change.Record, err = s.after(ctx, &e, to.Current(change.Key)); err != nil {
			return err
		}
		if err := to.Changed(change); err != nil {
			return err
		}
	}
}

// after returns the record as an event leaves it. It works an update out from the record before,
// since looking the document up would skip the states that it has had since.
func (s *Store) after(ctx context.Context, e *changeEvent, before *record.Record) (*record.Record, error) {
	document := e.Document
	if e.Operation == "update" {
		if after, ok := s.patch(before, e.Update); ok {
			return after, nil
		}
		// The history ignores the part that was changed.
		var err error
		if document, err = s.db.Collection(e.Namespace.Coll).FindOne(ctx, e.DocumentKey).Raw(); errors.Is(err, driver.ErrNoDocuments) {
			return before, nil
		} else if err != nil {
			return nil, err
		}
	}
	if document == nil {
		return nil, nil
	}
	block := s.reader().decode(e.Namespace.Coll, document)
	return block.Record, block.Err
}

func (s *Store) patch(before *record.Record, d updateDescription) (after *record.Record, ok bool) {
	updated, err := d.Updated.Elements()
	if before == nil || err != nil {
		return nil, false
	}
	after, ok = store.NewRecord(before.Key, before.Attrs()), true
	for _, array := range d.Truncated {
		ok = ok && editAt(after, d.steps(array.Field), func(v []byte) ([]byte, bool) {
			elements := value.Members(v)
			return value.Join(value.Array, elements[:min(array.NewSize, len(elements))]), value.KindOf(v) == value.Array
		})
	}
	for _, path := range d.Removed {
		ok = ok && editAt(after, d.steps(path), func([]byte) ([]byte, bool) { return nil, true })
	}
	for _, field := range updated {
		ok = ok && editAt(after, d.steps(field.Key()), func([]byte) ([]byte, bool) {
			v, err := s.reader().toJSON(field.Value())
			return v, err == nil
		})
	}
	return after, ok
}

func (d updateDescription) steps(path string) (steps []string) {
	for _, step := range d.Paths[path] {
		steps = append(steps, fmt.Sprint(step))
	}
	if steps == nil {
		return strings.Split(path, ".")
	}
	return steps
}

// editAt replaces or removes the value at a path of a document, and reports whether it could.
func editAt(r *record.Record, steps []string, edit func(old []byte) (_ []byte, ok bool)) bool {
	if steps[0] == store.VersionField {
		return true
	}
	attr := stream.Attr{Name: store.PathOf(fieldOf(steps[0])).String()}
	whole := r.Attr(attr.Name)
	old := whole
	var path stream.Path
	for _, name := range steps[1:] {
		step := stream.Step{Field: unescape(name)}
		if index, err := strconv.Atoi(name); err == nil && value.KindOf(old) == value.Array {
			step = stream.Step{Position: index + 1}
		} else if value.KindOf(old) != value.Object {
			return false
		}
		path, old = append(path, step), value.Get(old, stream.Path{step})
	}
	v, ok := edit(old)
	var err error
	switch {
	case !ok:
		return false
	case v == nil && len(path) == 0:
		r.Update(nil, []string{attr.Name})
		return true
	case v == nil:
		attr.Value = value.Remove(whole, path)
	default:
		attr.Value, err = value.Set(whole, path, v)
	}
	if err == nil {
		r.Update([]stream.Attr{attr}, nil)
	}
	return err == nil
}
