# A fake of Oracle NoSQL's HTTP proxy, and not Oracle's own; see docs/store-reference.md.
go build -C "$scripts/.." -o "$dir/oracle-nosql" ./scripts/stores/oracle-nosql
port=$(free_port)
serve "$port" "$dir/oracle-nosql" "$port"
export DELTAPIPE_TEST_ORACLE_NOSQL=oracle-nosql://127.0.0.1:$port
