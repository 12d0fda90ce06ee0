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
	"golang.org/x/sync/singleflight"

	"github.com/deltapipe/deltapipe/internal/base/awsconfig"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A Store is the tables of one region.
type Store struct {
	client *dynamodb.Client
	prefix string

	creating singleflight.Group // by table
	seen     sync.Map           // the tables that were found not to be on their way out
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
	regionName   = regexp.MustCompile(`^[a-z0-9-]+$`)
	amazonRegion = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)
	tableName    = regexp.MustCompile(`^[a-zA-Z0-9_.-]*$`)
)

var errNoRegion = fault.Usage("write dynamodb://REGION, such as dynamodb://eu-north-1; a server of your own goes in --endpoint")

// Open finds credentials where the AWS tools do.
func Open(ctx context.Context, o Options) (*Store, error) {
	switch {
	case !regionName.MatchString(o.Region):
		return nil, errNoRegion
	case o.Endpoint != "" && !strings.HasPrefix(o.Endpoint, "http://") && !strings.HasPrefix(o.Endpoint, "https://"):
		return nil, fault.Usage("--endpoint takes a URL, such as http://localhost:8000")
	case !tableName.MatchString(o.TablePrefix):
		return nil, fault.Usage("--table-prefix may hold only a-z, A-Z, 0-9, _, - and .")
	}
	settings, err := awsconfig.Load(ctx, config.WithRegion(o.Region), config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(time.Minute)))
	if err != nil {
		return nil, err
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
	endpoint := client.Options().BaseEndpoint
	if endpoint == nil && !amazonRegion.MatchString(o.Region) { // another server may have any name for its region
		return nil, errNoRegion
	}
	if err := awsconfig.CheckCredentials(ctx, settings.Credentials, endpoint); err != nil {
		return nil, err
	}
	return &Store{client: client, prefix: o.TablePrefix}, nil
}

// Epoch never changes, since DynamoDB does not restart.
func (s *Store) Epoch(context.Context) (string, error) { return "", nil }

// HasTable is false also for a table that is being deleted.
func (s *Store) HasTable(ctx context.Context, class string) (bool, error) {
	table, err := s.table(class)
	if err != nil {
		return false, err
	}
	gone, err := s.isGone(ctx, table)
	return !gone, err
}

// Classes returns the names of the tables that have the prefix, without it.
func (s *Store) Classes(ctx context.Context) (classes []string, _ error) {
	for pages := dynamodb.NewListTablesPaginator(s.client, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, table := range page.TableNames {
			if class, isOurs := strings.CutPrefix(table, s.prefix); isOurs {
				classes = append(classes, class)
			}
		}
	}
	return classes, nil
}

// Close has nothing to close.
func (s *Store) Close() error { return nil }

// IsTransient reports whether err is a broken connection, throttling or a fault of the server.
func (s *Store) IsTransient(err error) bool {
	return retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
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

// Read returns a block or nil for each key.
func (s *Store) Read(ctx context.Context, keys []string) ([]*store.Block, error) {
	return store.ReadEach(keys, inFlight, func(key string) (*store.Block, error) {
		table, id, err := s.locate(key)
		if err != nil {
			return nil, err
		}
		reply, err := s.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: table, Key: id, ConsistentRead: new(true)})
		if isMissingTable(err) || err == nil && len(reply.Item) == 0 {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return decode(key, reply.Item), nil
	})
}

// Scan visits the blocks of a class.
func (s *Store) Scan(ctx context.Context, class string, visit func(*store.Block) error) error {
	return s.scan(ctx, class, &dynamodb.ScanInput{}, func(key string, fields item) error { return visit(decode(key, fields)) })
}

// Keys returns the keys of a class.
func (s *Store) Keys(ctx context.Context, class string) (keys []string, _ error) {
	onlyIDs := &dynamodb.ScanInput{ProjectionExpression: new("#id"), ExpressionAttributeNames: map[string]string{"#id": store.IDField}}
	err := s.scan(ctx, class, onlyIDs, func(key string, _ item) error {
		keys = append(keys, key)
		return nil
	})
	return keys, err
}

func (s *Store) scan(ctx context.Context, class string, request *dynamodb.ScanInput, visit func(key string, fields item) error) (err error) {
	if request.TableName, err = s.table(class); err != nil {
		return err
	}
	request.ConsistentRead = new(true)
	for pages := dynamodb.NewScanPaginator(s.client, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if isMissingTable(err) {
			return nil
		} else if err != nil {
			return err
		}
		for _, fields := range page.Items {
			id, ok := fields[store.IDField].(*types.AttributeValueMemberS)
			if !ok {
				return fmt.Errorf("the table of %s %s", class, foreignTable)
			}
			if err := visit(stream.JoinKey(class, id.Value), fields); err != nil {
				return err
			}
		}
	}
	return nil
}
