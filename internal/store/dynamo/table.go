package dynamo

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go"

	"github.com/deltapipe/deltapipe/internal/store"
)

const noTable types.TableStatus = ""

func (s *Store) status(ctx context.Context, table *string) (types.TableStatus, error) {
	reply, err := s.client.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: table})
	if isMissingTable(err) {
		return noTable, nil
	} else if err != nil {
		return noTable, err
	}
	return reply.Table.TableStatus, nil
}

// isGone is also true of a table that is being deleted.
func (s *Store) isGone(ctx context.Context, table *string) (bool, error) {
	status, err := s.status(ctx, table)
	return err == nil && (status == noTable || status == types.TableStatusDeleting), err
}

// withTable runs write, and again after creating the table if there was none.
func (s *Store) withTable(ctx context.Context, table *string, write func() error) (err error) {
	// A table that is being deleted may still take writes, and loses them. So
	// the first write looks, unless the user may not describe tables.
	gone := false
	if _, seen := s.seen.Load(*table); !seen {
		if gone, err = s.isGone(ctx, table); err != nil && s.IsTransient(err) {
			return err
		} else if !gone {
			s.seen.Store(*table, true)
		}
	}
	if !gone {
		err = write()
	}
	if gone || isMissingTable(err) {
		if _, err, _ := s.creating.Do(*table, func() (any, error) { return nil, s.create(ctx, table) }); err != nil {
			return fmt.Errorf("cannot create the table %s: %w", *table, err)
		}
		s.seen.Store(*table, true)
		err = write()
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && refusal.ErrorCode() == "ValidationException" && s.isForeign(ctx, table) {
		return fmt.Errorf("the table %s %s", *table, foreignTable)
	}
	return err
}

func (s *Store) isForeign(ctx context.Context, table *string) bool {
	reply, err := s.client.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: table})
	return err == nil && (len(reply.Table.KeySchema) != 1 || *reply.Table.KeySchema[0].AttributeName != store.IDField)
}

// Describe tells of the indexes and the time to live that a new table would not have.
func (s *Store) Describe(ctx context.Context, class string, _ bool) ([]byte, error) {
	table, err := s.table(class)
	if err != nil {
		return nil, err
	}
	found, err := s.client.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: table})
	var expiry *dynamodb.DescribeTimeToLiveOutput
	if err == nil {
		expiry, err = s.client.DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: table})
	}
	switch refusal, refused := errors.AsType[smithy.APIError](err); {
	case refused && refusal.ErrorCode() == "AccessDeniedException":
		return nil, store.Lacking("any indexes and time to live, since this user may not ask for them")
	case err != nil:
		return nil, err
	case len(found.Table.GlobalSecondaryIndexes) > 0:
		return nil, store.Lacking("its indexes")
	case expiry.TimeToLiveDescription != nil && expiry.TimeToLiveDescription.TimeToLiveStatus == types.TimeToLiveStatusEnabled:
		return nil, store.Lacking("its time to live")
	}
	return nil, nil
}

// create waits until an old table of that name is gone, and a new one is ready.
func (s *Store) create(ctx context.Context, table *string) error {
	return store.Await(ctx, "it", func() (ready bool, err error) {
		status, err := s.status(ctx, table)
		if err != nil || status != noTable {
			return status != types.TableStatusCreating && status != types.TableStatusDeleting, err
		}
		_, err = s.client.CreateTable(ctx, &dynamodb.CreateTableInput{
			TableName:            table,
			BillingMode:          types.BillingModePayPerRequest,
			AttributeDefinitions: []types.AttributeDefinition{{AttributeName: new(store.IDField), AttributeType: types.ScalarAttributeTypeS}},
			KeySchema:            []types.KeySchemaElement{{AttributeName: new(store.IDField), KeyType: types.KeyTypeHash}},
		})
		if _, raced := errors.AsType[*types.ResourceInUseException](err); raced {
			err = nil
		}
		return false, err
	})
}
