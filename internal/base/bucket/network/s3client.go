package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/deltapipe/deltapipe/internal/base/awsconfig"
	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// newS3Client takes the AWS tools' own settings and credentials.
func newS3Client(ctx context.Context, p Patience) (*s3.Client, error) {
	settings, err := awsconfig.Load(ctx)
	if err != nil {
		return nil, err
	}
	base, ok := settings.HTTPClient.(*awshttp.BuildableClient) // which trusts AWS_CA_BUNDLE
	if !ok {
		base = awshttp.NewBuildableClient()
	}
	web := base.WithTransportOptions(p.limit).Freeze().(*http.Client)
	web.Transport = staysOnHTTPS{web.Transport}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region, o.UsePathStyle = cmp.Or(o.Region, "us-east-1"), o.BaseEndpoint != nil
		o.HTTPClient, o.HTTPSignerV4 = web, portableSigner{o.HTTPSignerV4}
		// The SDK would not repeat a read that fails in its body, and would repeat a conditional write.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Many servers know only Content-MD5, and not Amazon's newer checksums.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
	})
	endpoint := client.Options().BaseEndpoint
	if endpoint != nil && !bucket.IsURL(*endpoint) {
		return nil, errors.New("AWS_ENDPOINT_URL is not a URL; start it with https:// or http://")
	}
	if err := awsconfig.CheckCredentials(ctx, settings.Credentials, endpoint); err != nil {
		return nil, fmt.Errorf("%w; a public bucket needs none if you read it by its https:// address", err)
	}
	return client, nil
}

// A portableSigner leaves Accept-Encoding unsigned, since Google Cloud Storage changes it before it checks the signature.
type portableSigner struct{ s3.HTTPSignerV4 }

func (s portableSigner) SignHTTP(ctx context.Context, credentials aws.Credentials, r *http.Request, payloadHash, service, region string, at time.Time, options ...func(*v4.SignerOptions)) error {
	r.Header.Del("Accept-Encoding")
	defer r.Header.Set("Accept-Encoding", "identity")
	return s.HTTPSignerV4.SignHTTP(ctx, credentials, r, payloadHash, service, region, at, options...)
}
