// Package dynamo keeps each class as a DynamoDB table, and each block as an
// item with an attribute per entry, in native types:
//
//	{"@id": "mary", "@version": …, "name": "Mary", "games[1]": {"game": "Game:7"}}
package dynamo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go/logging"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A Store is the tables of one region.
type Store struct {
	client *dynamodb.Client
	prefix string
	filled map[string]bool // the tables that Write has written
	seen   sync.Map        // the tables that were found not to be on their way out
}

// Options say where the tables are.
type Options struct {
	Region string
	// Endpoint, if set, is the URL of another server than the region's own.
	Endpoint string
	// TablePrefix stands before the class in a table's name.
	TablePrefix string
}

var (
	regionName = regexp.MustCompile(`^[a-z0-9-]+$`)
	tableName  = regexp.MustCompile(`^[a-zA-Z0-9_.-]*$`)
)

// Open finds credentials where the AWS tools do.
func Open(ctx context.Context, o Options) (*Store, error) {
	switch {
	case !regionName.MatchString(o.Region):
		return nil, fault.Usage("write dynamodb://REGION, such as dynamodb://eu-north-1; a server of your own goes in --endpoint")
	case o.Endpoint != "" && !strings.HasPrefix(o.Endpoint, "http://") && !strings.HasPrefix(o.Endpoint, "https://"):
		return nil, fault.Usage("--endpoint takes a URL, such as http://localhost:8000")
	case !tableName.MatchString(o.TablePrefix):
		return nil, fault.Usage("--table-prefix may hold only a-z, A-Z, 0-9, _, - and .")
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(o.Region), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(time.Minute)))
	if err != nil {
		return nil, fmt.Errorf("cannot read the AWS configuration: %w", err)
	}
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return nil, fmt.Errorf("found no AWS credentials: %w; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", err)
	}
	client := dynamodb.NewFromConfig(settings, func(options *dynamodb.Options) {
		if o.Endpoint != "" {
			options.BaseEndpoint = &o.Endpoint
		}
		// A throttled request had no effect, so the SDK may send it again. Whether
		// any other may be is for the Client to say.
		options.Retryer = retry.NewStandard(func(standard *retry.StandardOptions) {
			standard.Retryables = []retry.IsErrorRetryable{retry.RetryableErrorCode{Codes: retry.DefaultThrottleErrorCodes}}
			standard.MaxAttempts, standard.MaxBackoff, standard.RateLimiter = 8, 5*time.Second, ratelimit.None
		})
	})
	return &Store{client: client, prefix: o.TablePrefix, filled: map[string]bool{}}, nil
}

// NoticesLoss marks s as a store.Durable: items are lost only with their table.
func (s *Store) NoticesLoss() {}

// Epoch never changes, since DynamoDB does not restart.
func (s *Store) Epoch(context.Context) (string, error) { return "", nil }

// Dropped reports whether a class has no table, or one that is being deleted.
func (s *Store) Dropped(ctx context.Context, class string) (bool, error) {
	table, err := s.table(class)
	if err != nil {
		return false, err
	}
	return s.isGone(ctx, table)
}

// Close has nothing to close.
func (s *Store) Close() error { return nil }

// IsTransient reports whether err is a broken connection, throttling or a fault of the server.
func (s *Store) IsTransient(err error) bool {
	return errors.Is(err, errUnprocessed) || retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}

func (s *Store) table(class string) (*string, error) {
	name, cure := s.prefix+class, "rename the class"
	if len(name) < 3 {
		cure = "lengthen it with --table-prefix"
	}
	if len(name) < 3 || len(name) > 255 || !tableName.MatchString(name) {
		return nil, fmt.Errorf("%.80q cannot name a DynamoDB table, which takes 3 to 255 characters of a-z, A-Z, 0-9, _, - and .; %s", name, cure)
	}
	return &name, nil
}

// locate returns the table and the primary key of a record.
func (s *Store) locate(key string) (*string, item, error) {
	class, id := stream.SplitKey(key)
	table, err := s.table(class)
	if len(id) > maxID {
		err = errors.New("the id is longer than DynamoDB's limit of 2048 bytes; choose a shorter one")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%.200s: %w", key, err)
	}
	return table, item{store.IDField: text(id)}, nil
}

// Check explains why r does not fit in an item, or returns nil.
func (s *Store) Check(r *record.Record) error {
	if _, _, err := s.locate(r.Key); err != nil {
		return err
	}
	_, err := encode(&store.Block{Record: r})
	return cmp.Or(err, store.CheckUnicode(r))
}

func isMissingTable(err error) bool {
	_, missing := errors.AsType[*types.ResourceNotFoundException](err)
	return missing
}

const foreignTable = "has another primary key than the string " + store.IDField + "; keep clear of it with --table-prefix"

// Read returns a block, or nil.
func (s *Store) Read(ctx context.Context, key string) (*store.Block, error) {
	return s.getItem(ctx, key, &dynamodb.GetItemInput{})
}

// Version returns a block's version.
func (s *Store) Version(ctx context.Context, key string) (int64, error) {
	block, err := s.getItem(ctx, key, &dynamodb.GetItemInput{
		ProjectionExpression:     new("#id,#version"),
		ExpressionAttributeNames: map[string]string{"#id": store.IDField, "#version": store.VersionField},
	})
	return store.VersionOf(block), err
}

func (s *Store) getItem(ctx context.Context, key string, request *dynamodb.GetItemInput) (_ *store.Block, err error) {
	if request.TableName, request.Key, err = s.locate(key); err != nil {
		return nil, err
	}
	request.ConsistentRead = new(true)
	reply, err := s.client.GetItem(ctx, request)
	if isMissingTable(err) || err == nil && len(reply.Item) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	class, _ := stream.SplitKey(key)
	block, err := decode(class, reply.Item)
	if err == nil {
		block.Natives, err = setsOf(reply.Item)
	}
	return block, err
}

// Scan returns the blocks of a class.
func (s *Store) Scan(ctx context.Context, class string) ([]*store.Block, error) {
	return s.scan(ctx, class, &dynamodb.ScanInput{})
}

// Keys returns the keys of a class.
func (s *Store) Keys(ctx context.Context, class string) ([]string, error) {
	blocks, err := s.scan(ctx, class, &dynamodb.ScanInput{
		ProjectionExpression:     new("#id"),
		ExpressionAttributeNames: map[string]string{"#id": store.IDField},
	})
	return store.KeysOf(blocks), err
}

func (s *Store) scan(ctx context.Context, class string, request *dynamodb.ScanInput) (blocks []*store.Block, err error) {
	if request.TableName, err = s.table(class); err != nil {
		return nil, err
	}
	request.ConsistentRead = new(true)
	for pages := dynamodb.NewScanPaginator(s.client, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if isMissingTable(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		for _, fields := range page.Items {
			block, err := decode(class, fields)
			if err != nil {
				return nil, err
			}
			blocks = append(blocks, block)
		}
	}
	return blocks, nil
}
