package dynamo

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const inFlight = 8

var errUnprocessed = errors.New("DynamoDB keeps leaving items of a batch unprocessed; raise the table's write capacity")

// Write sends whole items in batches and updates one by one, several at a time.
// If it fails, it tells which changes are left, since each write is billed.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	var written sync.Map // of keys
	unwritten := func(changes []store.Change) []store.Change {
		return slices.DeleteFunc(slices.Clone(changes), func(change store.Change) bool {
			_, done := written.Load(change.Key)
			return done
		})
	}
	for class, some := range store.ByClass(changes) {
		table, err := s.table(class)
		if err != nil {
			return err
		}
		err = s.withTable(ctx, table, func() error {
			err := s.writeTable(ctx, table, some, &written)
			if len(unwritten(some)) < len(some) {
				s.filled[*table] = true
			}
			return err
		})
		if err != nil {
			return &store.Unwritten{Changes: unwritten(changes), Err: err}
		}
	}
	return nil
}

func (s *Store) writeTable(ctx context.Context, table *string, changes []store.Change, written *sync.Map) error {
	// A failure cancels nothing, since a request that is given up may yet land after its retry.
	var group errgroup.Group
	group.SetLimit(inFlight)
	var failed atomic.Bool
	start := func(send func() error) {
		if !failed.Load() {
			group.Go(func() error {
				err := send()
				failed.CompareAndSwap(false, err != nil)
				return err
			})
		}
	}
	var wholes []store.Change
	for _, change := range changes {
		if !change.IsUpdate() {
			wholes = append(wholes, change)
			continue
		}
		start(func() error {
			err := s.guarded(ctx, change)
			if errors.Is(err, store.ErrCollision) {
				return s.overwrite(ctx, table, []store.Change{change}, written)
			} else if err == nil {
				written.Store(change.Key, true)
			}
			return err
		})
	}
	for some := range slices.Chunk(wholes, maxBatch) {
		start(func() error { return s.overwrite(ctx, table, some, written) })
	}
	return group.Wait()
}

// overwrite makes the changes whatever is there, and adds their keys to written.
func (s *Store) overwrite(ctx context.Context, table *string, changes []store.Change, written *sync.Map) error {
	requests := make([]types.WriteRequest, len(changes))
	for i, change := range changes {
		var err error
		if change.After == nil {
			requests[i].DeleteRequest = &types.DeleteRequest{}
			_, requests[i].DeleteRequest.Key, err = s.locate(change.Key)
		} else {
			requests[i].PutRequest = &types.PutRequest{}
			requests[i].PutRequest.Item, err = encode(change.After)
		}
		if err != nil {
			return err
		}
	}
	return store.Await(ctx, "the table "+*table, func() (done bool, err error) {
		reply, err := s.client.BatchWriteItem(ctx, &dynamodb.BatchWriteItemInput{RequestItems: map[string][]types.WriteRequest{*table: requests}})
		if err != nil {
			return false, err
		}
		left := reply.UnprocessedItems[*table]
		for _, change := range changes {
			_, id := stream.SplitKey(change.Key)
			if !slices.ContainsFunc(left, func(request types.WriteRequest) bool { return isFor(request, id) }) {
				written.Store(change.Key, true)
			}
		}
		if len(left) == len(requests) {
			return false, errUnprocessed
		}
		requests = left
		return len(left) == 0, nil
	})
}

func isFor(request types.WriteRequest, id string) bool {
	var fields item
	if request.PutRequest != nil {
		fields = request.PutRequest.Item
	} else {
		fields = request.DeleteRequest.Key
	}
	named, ok := fields[store.IDField].(*types.AttributeValueMemberS)
	return ok && named.Value == id
}

// Swap makes the change if the item has Before's version.
func (s *Store) Swap(ctx context.Context, change store.Change) error {
	table, _, err := s.locate(change.Key)
	if err != nil {
		return err
	}
	return s.withTable(ctx, table, func() error { return s.guarded(ctx, change) })
}

func (s *Store) guarded(ctx context.Context, change store.Change) error {
	table, key, err := s.locate(change.Key)
	if err != nil {
		return err
	}
	var fields item
	if change.After != nil {
		if fields, err = encode(change.After); err != nil {
			return err
		}
	}
	e := guard(store.VersionOf(change.Before))
	switch update := difference(change, fields); {
	case change.After == nil:
		_, err = s.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: table, Key: key,
			ConditionExpression: &e.condition, ExpressionAttributeNames: e.names, ExpressionAttributeValues: e.values})
	case update == nil:
		_, err = s.client.PutItem(ctx, &dynamodb.PutItemInput{TableName: table, Item: fields,
			ConditionExpression: &e.condition, ExpressionAttributeNames: e.names, ExpressionAttributeValues: e.values})
	default:
		_, err = s.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{TableName: table, Key: key, UpdateExpression: &update.update,
			ConditionExpression: &update.condition, ExpressionAttributeNames: update.names, ExpressionAttributeValues: update.values})
	}
	if _, failed := errors.AsType[*types.ConditionalCheckFailedException](err); failed {
		return store.ErrCollision
	}
	return err
}

// expressions hold placeholders only, so a user's names and values stay data.
type expressions struct {
	condition, update string
	names             map[string]string
	values            item
}

// guard returns the condition that an item has the given version.
func guard(version int64) expressions {
	switch version {
	case store.Absent:
		return expressions{condition: "attribute_not_exists(#id)", names: map[string]string{"#id": store.IDField}}
	case store.Unversioned:
		return expressions{
			condition: "attribute_exists(#id) AND (attribute_not_exists(#v) OR #v <= :was)",
			names:     map[string]string{"#id": store.IDField, "#v": store.VersionField}, values: item{":was": integer(version)},
		}
	}
	return expressions{condition: "#v=:was", names: map[string]string{"#v": store.VersionField}, values: item{":was": integer(version)}}
}

// difference returns the guarded update that leads to fields, or nil if the
// change is no update or its expression would be too long.
func difference(change store.Change, fields item) *expressions {
	if !change.IsUpdate() {
		return nil
	}
	e := guard(change.Before.Version)
	e.values[":now"] = fields[store.VersionField]
	set, remove := []string{"#v=:now"}, []string{}
	for i, attr := range change.Set {
		n := strconv.Itoa(i)
		e.names["#s"+n], e.values[":s"+n] = change.Before.Field(attr.Name), fields[store.Field(attr.Name)]
		set = append(set, "#s"+n+"=:s"+n)
	}
	for i, name := range change.Unset {
		placeholder := "#r" + strconv.Itoa(i)
		e.names[placeholder], remove = change.Before.Field(name), append(remove, placeholder)
	}
	if e.update = "SET " + strings.Join(set, ","); len(remove) > 0 {
		e.update += " REMOVE " + strings.Join(remove, ",")
	}
	if len(e.update) > maxExpression {
		return nil
	}
	return &e
}
