# Couchbase's own mock, gocaves, behind the front in couchbase/. See scripts/with-store.
#
# The mock listens on all interfaces. So this file starts with-store again in a
# network namespace that has only loopback, and the command runs there too.

if [ -z "${DELTAPIPE_TEST_MOCK:-}" ]; then
	command -v ip >/dev/null || apt_install iproute2
	export DELTAPIPE_TEST_MOCK=${XDG_CACHE_HOME:-$HOME/.cache}/deltapipe/couchbase/mock
	(
		cd "$scripts/stores/couchbase"
		gocaves=github.com/couchbaselabs/gocaves
		go mod download $gocaves
		go build -buildvcs=false -ldflags "-X '$gocaves/mock/data.Module=$(go list -m -f '{{.Dir}}' $gocaves)'" -o "$DELTAPIPE_TEST_MOCK" .
	)
	go -C "$scripts/.." mod download # the command will have no network
	namespaces=(--net)
	[ "$(id -u)" = 0 ] || namespaces+=(--map-root-user)
	rmdir "$dir"
	exec unshare "${namespaces[@]}" "$scripts/with-store" couchbase "$@"
fi

ip link set lo up
export DELTAPIPE_TEST_CERTIFICATE=$dir/certificate.pem
serve 11210 "$DELTAPIPE_TEST_MOCK" "$DELTAPIPE_TEST_CERTIFICATE"
export DELTAPIPE_TEST_COUCHBASE=couchbase://127.0.0.1:11210
