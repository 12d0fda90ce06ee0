# What with-stores and with-store share: the scratch directory $dir, and servers
# that are killed when the script that sourced this one ends.

dir=$(mktemp -d)
servers=()
trap 'set +e; [ ${#servers[@]} = 0 ] || { kill -KILL "${servers[@]}"; wait "${servers[@]}"; } 2>/dev/null; rm -rf "$dir"' EXIT

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

# serve PORT COMMAND… starts a server, and waits up to five minutes until it
# listens. Its output goes to $dir/PORT.log.
serve() {
	local port=$1
	shift
	"$@" >"$dir/$port.log" 2>&1 &
	servers+=($!)
	for _ in $(seq 3000); do
		(: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null && return
		kill -0 $! 2>/dev/null || break
		sleep 0.1
	done
	echo "${0##*/}: $1 did not start:" >&2
	tail -n 30 "$dir/$port.log" >&2
	exit 1
}
