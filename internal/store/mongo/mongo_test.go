package mongo

import "testing"

func TestWritesWaitForAMajorityUnlessTheURLSetsW(t *testing.T) {
	for query, want := range map[string]any{"": "majority", "journal=true": "majority", "journal=false": "majority", "w=1&journal=true": 1} {
		if got := settingsFor("mongodb://127.0.0.1/db?"+query, "").WriteConcern.W; got != want {
			t.Errorf("%q gives w=%v, want %v", query, got, want)
		}
	}
}

func TestThePasswordGoesOnlyWhereOneIsWanted(t *testing.T) {
	const password = "a b+c:@/%"
	for address, want := range map[string]string{
		"mongodb://ann@127.0.0.1/?authMechanism=PLAIN":        password,
		"mongodb://ann:own@127.0.0.1/?authMechanism=PLAIN":    "own",
		"mongodb://ann@127.0.0.1/?authMechanism=MONGODB-X509": "",
	} {
		settings := settingsFor(address, password)
		if err := settings.Validate(); err != nil || settings.Auth.Password != want {
			t.Errorf("%s: got %+v, %v", address, settings.Auth, err)
		}
	}
}
