// Package awsconfig takes settings and credentials from where the AWS tools do.
package awsconfig

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
)

// RoleVariable is set to 1 to let a custom endpoint have the machine's own role.
const RoleVariable = "DELTAPIPE_AWS_ROLE"

const keysHint = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"

// Load reads the environment and the shared files. It asks nobody for credentials yet.
//
// This package wraps no error, since a missing file of settings must not pass for a missing object.
func Load(ctx context.Context, options ...func(*config.LoadOptions) error) (aws.Config, error) {
	settings, err := config.LoadDefaultConfig(ctx, append(options, config.WithLogger(logging.Nop{}))...)
	if err != nil {
		return settings, fmt.Errorf("the AWS settings cannot be used: %s", err.Error())
	}
	return settings, nil
}

// CheckCredentials comes before a client's first request. endpoint is the client's BaseEndpoint, which is nil for Amazon's own.
//
// Without keys the SDK falls back on the machine's role, whose token would go to whoever runs the endpoint.
func CheckCredentials(ctx context.Context, credentials aws.CredentialsProvider, endpoint *string) error {
	if endpoint != nil && isMachineRole(credentials) && os.Getenv(RoleVariable) != "1" {
		return fmt.Errorf("there are no AWS credentials for the custom endpoint; %s, or set %s=1 to send it this machine's role", keysHint, RoleVariable)
	}
	if _, err := credentials.Retrieve(ctx); err != nil {
		return fmt.Errorf("there are no AWS credentials (%s); %s", err.Error(), keysHint)
	}
	return nil
}

// isMachineRole reports whether credentials would come from the instance or the container, without a profile that says so.
func isMachineRole(credentials aws.CredentialsProvider) bool {
	provider, ok := credentials.(aws.CredentialProviderSource)
	if !ok {
		return false
	}
	from := func(source aws.CredentialSource) bool { return slices.Contains(provider.ProviderSources(), source) }
	return (from(aws.CredentialSourceIMDS) || from(aws.CredentialSourceHTTP)) && !from(aws.CredentialSourceProfileNamedProvider)
}
