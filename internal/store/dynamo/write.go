package dynamo

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/deltapipe/deltapipe/internal/store"
)

const inFlight = 32

// mostCompared keeps a condition within DynamoDB's 4 KB and 300 operators.
const mostCompared = 140

// Write sends a request for each change, since a batch takes no conditions.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	return store.WriteEach(changes, inFlight, func(change store.Change) error {
		if change.Exact && change.Before != nil && len(change.Compares()) > mostCompared {
			return fmt.Errorf("%.200s has more attributes than DynamoDB can compare, so another program's change could go unnoticed; leave out --if-version", change.Key)
		}
		table, key, err := s.locate(change.Key)
		if err != nil {
			return err
		}
		return s.withTable(ctx, table, func() error { return s.write(ctx, table, key, change) })
	})
}

func (s *Store) write(ctx context.Context, table *string, key item, change store.Change) (err error) {
	var fields item
	if change.After != nil {
		if fields, err = encode(change.After); err != nil {
			return err
		}
	}
	update := difference(change, fields)
	if update.text == "" {
		change.Exact = true // the whole item goes
		update = newExpression()
	}
	condition := update.unchanged(change)
	names, values := update.names, update.values
	if len(values) == 0 {
		values = nil
	}
	var replaced item
	switch {
	case change.After == nil:
		var deleted *dynamodb.DeleteItemOutput
		deleted, err = s.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: table, Key: key, ReturnValues: types.ReturnValueAllOld,
			ConditionExpression: &condition, ExpressionAttributeNames: names, ExpressionAttributeValues: values})
		if err == nil {
			replaced = deleted.Attributes
		}
	case update.text == "":
		var put *dynamodb.PutItemOutput
		put, err = s.client.PutItem(ctx, &dynamodb.PutItemInput{TableName: table, Item: fields, ReturnValues: types.ReturnValueAllOld,
			ConditionExpression: &condition, ExpressionAttributeNames: names, ExpressionAttributeValues: values})
		if err == nil {
			replaced = put.Attributes
		}
	default:
		_, err = s.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{TableName: table, Key: key, UpdateExpression: &update.text,
			ConditionExpression: &condition, ExpressionAttributeNames: names, ExpressionAttributeValues: values})
	}
	if _, failed := errors.AsType[*types.ConditionalCheckFailedException](err); failed {
		return store.ErrCollision
	} else if len(replaced) > 0 && !change.IsBlind() && !store.SameBlock(decode(change.Key, replaced), change.Before) {
		return s.putBack(ctx, table, change, fields, replaced)
	}
	return err
}

// putBack undoes a change that removed more than was read. No condition can
// say that an item has no other attributes, so that shows only afterwards.
func (s *Store) putBack(ctx context.Context, table *string, change store.Change, written, replaced item) error {
	undo, e := store.Change{Key: change.Key}, newExpression()
	if written != nil {
		undo.Before = decode(change.Key, written)
	}
	request := &dynamodb.PutItemInput{TableName: table, Item: replaced, ConditionExpression: new(e.unchanged(undo)), ExpressionAttributeNames: e.names}
	if len(e.values) > 0 {
		request.ExpressionAttributeValues = e.values
	}
	if _, err := s.client.PutItem(ctx, request); err != nil {
		// The error is not wrapped, since another try would find nothing amiss.
		return fmt.Errorf("another program changed %.200s just before it was replaced, and it could not be put back: %s; restore it from a backup", change.Key, err.Error())
	}
	return store.ErrCollision
}

// An expression holds placeholders only, so a user's names and values stay data.
type expression struct {
	text   string
	names  map[string]string
	values item
}

func newExpression() expression { return expression{names: map[string]string{}, values: item{}} }

func (e expression) name(name string) string {
	placeholder := "#" + strconv.Itoa(len(e.names))
	e.names[placeholder] = name
	return placeholder
}

func (e expression) equal(name string, v types.AttributeValue) string {
	placeholder := ":" + strconv.Itoa(len(e.values))
	e.values[placeholder] = v
	return e.name(name) + "=" + placeholder
}

// unchanged returns the condition of a change, and adds its placeholders to e.
func (e expression) unchanged(change store.Change) string {
	if change.Before == nil {
		return "attribute_not_exists(" + e.name(store.IDField) + ")"
	}
	condition := "attribute_exists(" + e.name(store.IDField) + ")"
	if change.IsBlind() {
		return condition
	}
	stored := change.Before.Stored.(item)
	for i, name := range change.Compares() {
		if i == mostCompared || len(condition) > maxExpression-64 {
			break
		} else if was, had := stored[name]; had {
			condition += " AND " + e.equal(name, was)
		} else {
			condition += " AND attribute_not_exists(" + e.name(name) + ")"
		}
	}
	return condition
}

// difference returns the update that leads to fields. It has no text if the change is no update, or too long.
func difference(change store.Change, fields item) expression {
	e := newExpression()
	if !change.IsUpdate() || len(change.Set)+len(change.Unset) >= mostCompared {
		return e
	}
	var set, remove []string
	if version, versioned := fields[store.VersionField]; versioned {
		set = append(set, e.equal(store.VersionField, version))
	}
	for _, attr := range change.Set {
		set = append(set, e.equal(change.Before.Field(attr.Name), fields[store.Field(attr.Name)]))
	}
	for _, name := range change.Unset {
		remove = append(remove, e.name(change.Before.Field(name)))
	}
	if len(set) > 0 {
		e.text = "SET " + strings.Join(set, ",")
	}
	if len(remove) > 0 {
		e.text = strings.TrimSpace(e.text + " REMOVE " + strings.Join(remove, ","))
	}
	return e
}
