package network

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

type s3Store struct {
	client       *s3.Client
	name, prefix string
	// bareETags is set once the server has shown that it wants them without quotes.
	bareETags atomic.Bool
}

func openS3(url string, p Patience) bucket.Store {
	name, prefix, found := strings.Cut(strings.TrimPrefix(url, "s3://"), "/")
	if found {
		prefix += "/"
	}
	connect := sync.OnceValues(func() (*s3Store, error) {
		client, err := newS3Client(context.Background(), p)
		return &s3Store{client: client, name: name, prefix: prefix}, err
	})
	return func(r bucket.Request) (bucket.Reply, error) {
		s, err := connect()
		if err != nil {
			return bucket.Reply{}, err
		}
		reply, err := s.do(context.Background(), r)
		return reply, s.explain(r, err)
	}
}

func (s *s3Store) do(ctx context.Context, r bucket.Request) (reply bucket.Reply, err error) {
	key := new(s.prefix + r.Name)
	switch r.Verb {
	case bucket.Get:
		out, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.name, Key: key, Range: optional(rangeHeader(r.Range))})
		if err != nil {
			return reply, err
		}
		return readBody(out.Body, r.Range, aws.ToString(out.ContentRange), aws.ToString(out.ETag))
	case bucket.Put:
		err = s.put(ctx, key, r)
	case bucket.Delete:
		_, err = s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.name, Key: key})
	case bucket.List:
		return s.list(ctx, key, r.Page)
	default:
		err = fmt.Errorf("%s is of another version; install all the commands together", bucket.Program)
	}
	return reply, err
}

// put drops the quotes of an ETag for a server that turns down the very one that it gave, as some versions of Ceph do.
// Other servers keep getting the standard form.
func (s *s3Store) put(ctx context.Context, key *string, r bucket.Request) error {
	bare := strings.Trim(r.If, `"`)
	quoted := bare != r.If
	if quoted && !s.bareETags.Load() {
		_, err := s.client.PutObject(ctx, s.putInput(key, r))
		response, ok := errors.AsType[*smithyhttp.ResponseError](err)
		if !ok || response.HTTPStatusCode() != http.StatusPreconditionFailed || !s.hasETag(ctx, key, r.If) {
			return err
		}
	}
	r.If = bare
	_, err := s.client.PutObject(ctx, s.putInput(key, r))
	if err == nil && quoted {
		s.bareETags.Store(true)
	}
	return err
}

func (s *s3Store) hasETag(ctx context.Context, key *string, etag string) bool {
	out, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.name, Key: key})
	return err == nil && aws.ToString(out.ETag) == etag
}

func (s *s3Store) putInput(key *string, r bucket.Request) *s3.PutObjectInput {
	sum := md5.Sum(r.Data)
	in := &s3.PutObjectInput{Bucket: &s.name, Key: key, Body: bytes.NewReader(r.Data), ContentMD5: new(base64.StdEncoding.EncodeToString(sum[:]))}
	if r.If == bucket.Absent {
		in.IfNoneMatch = new("*")
	} else {
		in.IfMatch = optional(r.If)
	}
	if r.If != "" { // only such an object ever changes, and a cache in front of the bucket must not keep it
		in.CacheControl = new("no-cache")
	}
	if path.Ext(r.Name) == ".json" {
		in.ContentType = new("application/json")
	}
	return in
}

func (s *s3Store) list(ctx context.Context, prefix *string, page string) (reply bucket.Reply, err error) {
	out, err := s.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &s.name, Prefix: prefix, ContinuationToken: optional(page)})
	if err != nil {
		return reply, err
	}
	for _, object := range out.Contents {
		reply.Names = append(reply.Names, strings.TrimPrefix(aws.ToString(object.Key), s.prefix))
	}
	if !aws.ToBool(out.IsTruncated) {
		return reply, nil
	}
	reply.Next = aws.ToString(out.NextContinuationToken)
	if reply.Next == "" || reply.Next == page {
		return reply, errors.New("the server cuts its listing short, and gives no token for the rest; upgrade it, or use another")
	}
	return reply, nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// explain turns the SDK's error into one of package bucket, with the cure where that is known.
func (s *s3Store) explain(r bucket.Request, err error) error {
	if unsendable, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return unsent(unsendable.Err)
	}
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok {
		return err
	}
	status, region := response.HTTPStatusCode(), response.Response.Header.Get("X-Amz-Bucket-Region")
	answer, ok := errors.AsType[smithy.APIError](err)
	if !ok { // the response broke off, or is not S3's
		return unanswered(response.Err)
	}
	words := fmt.Sprintf("%s: %s", answer.ErrorCode(), strings.TrimSuffix(answer.ErrorMessage(), "."))
	switch code := answer.ErrorCode(); {
	case code == "NoSuchBucket":
		return fmt.Errorf("there is no bucket %s; check its name and AWS_ENDPOINT_URL, or create it first", s.name)
	case code == "RequestTimeout", code == "BadDigest", code == "IncompleteBody":
		return unanswered(errors.New(words))
	case r.If != "" && (status == http.StatusPreconditionFailed || status == http.StatusConflict || status == http.StatusNotFound):
		return bucket.ErrCondition
	case r.If != "" && status == http.StatusNotImplemented:
		return fmt.Errorf("%s; the server lacks conditional writes, so upgrade it or use another", words)
	case r.Verb == bucket.Delete && status == http.StatusNotFound:
		return nil
	case status == http.StatusRequestedRangeNotSatisfiable:
		return errBeyondEnd
	case region != "" && region != s.client.Options().Region && status < 500 && status != http.StatusNotFound:
		return fmt.Errorf("%s; set AWS_REGION=%s", words, region)
	case status == http.StatusForbidden:
		return fmt.Errorf("%s; check the credentials, which need s3:GetObject and s3:ListBucket, and to write also s3:PutObject and s3:DeleteObject", words)
	}
	return refusal(status, words)
}
