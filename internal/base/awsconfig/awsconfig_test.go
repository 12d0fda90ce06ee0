package awsconfig_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/awsconfig"
	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/base/bucket/network"
	"github.com/deltapipe/deltapipe/internal/store/dynamo"
	"github.com/deltapipe/deltapipe/internal/testkit/buckettest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

// onAnInstance leaves no credentials but those of a metadata service on loopback.
// It counts the requests to that, and those that carry its token to the endpoint.
func onAnInstance(t *testing.T) (asked, sent *atomic.Int64) {
	asked, sent = &atomic.Int64{}, &atomic.Int64{}
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", buckettest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		reply := "role"
		if strings.HasSuffix(r.URL.Path, "/role") {
			reply = `{"Code":"Success","AccessKeyId":"id","SecretAccessKey":"key","Token":"token","Expiration":"2999-01-01T00:00:00Z"}`
		}
		_, _ = fmt.Fprint(w, reply)
	})))
	buckettest.Use(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Security-Token") == "token" {
			sent.Add(1)
		}
		_, _ = fmt.Fprint(w, "{}")
	}))
	for _, name := range []string{
		"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_ENDPOINT_URL_DYNAMODB", awsconfig.RoleVariable,
	} {
		t.Setenv(name, "")
	}
	return asked, sent
}

func get() error {
	_, err := network.Open(buckettest.URL, network.Usual).Get("x", bucket.Whole)
	return err
}

func TestACustomEndpointGetsTheRoleOnlyIfTheUserSaysSo(t *testing.T) {
	asked, sent := onAnInstance(t)
	endpoint := os.Getenv("AWS_ENDPOINT_URL")
	refused := func(name string, err error) {
		t.Helper()
		if !strings.Contains(fmt.Sprint(err), awsconfig.RoleVariable) || asked.Load()+sent.Load() > 0 {
			t.Fatalf("%s: %v, after %d requests for the role", name, err, asked.Load())
		}
	}
	refused("S3", get())
	_, err := dynamo.Open(t.Context(), dynamo.Options{Region: "local"})
	refused("DynamoDB", err)

	streamtest.Must(t, os.Unsetenv("AWS_ENDPOINT_URL"))
	t.Setenv("AWS_ENDPOINT_URL_S3", endpoint)
	refused("an endpoint for S3 alone", get())
	_, err = dynamo.Open(t.Context(), dynamo.Options{Region: "local", Endpoint: endpoint})
	refused("--endpoint", err)

	t.Setenv(awsconfig.RoleVariable, "1")
	if err := get(); err != nil || sent.Load() != 1 {
		t.Errorf("with consent: %v, and %d requests had the token", err, sent.Load())
	}
}

func TestAmazonsOwnEndpointGetsTheRole(t *testing.T) {
	asked, _ := onAnInstance(t)
	settings, err := awsconfig.Load(t.Context())
	streamtest.Must(t, err)
	if err := awsconfig.CheckCredentials(t.Context(), settings.Credentials, nil); err != nil || asked.Load() == 0 {
		t.Errorf("%v, after %d requests for the role", err, asked.Load())
	}
}

func TestAHostIsNoRegion(t *testing.T) {
	asked, _ := onAnInstance(t)
	streamtest.Must(t, os.Unsetenv("AWS_ENDPOINT_URL"))
	if _, err := dynamo.Open(t.Context(), dynamo.Options{Region: "localhost"}); !strings.Contains(fmt.Sprint(err), "goes in --endpoint") || asked.Load() > 0 {
		t.Errorf("%v, after %d requests for the role", err, asked.Load())
	}
}
