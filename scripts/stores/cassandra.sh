# One Cassandra node, from Apache's jars. See scripts/with-store.
#
# It asks for a password, and takes plain and TLS connections on the same port.

jars=$(maven_install cassandra org.apache.cassandra:cassandra-all:5.0.9)
port=$(free_port)

keystore=(-keystore "$dir/keystore" -storepass deltapipe -alias node)
keytool -genkeypair "${keystore[@]}" -keyalg EC -dname CN=deltapipe -ext san=ip:127.0.0.1 2>/dev/null
keytool -exportcert "${keystore[@]}" -rfc >"$dir/certificate.pem"

cat >"$dir/cassandra.yaml" <<YAML
listen_address: 127.0.0.1
storage_port: $(free_port)
rpc_address: 127.0.0.1
native_transport_port: $port
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters: [{seeds: 127.0.0.1}]
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
num_tokens: 1
commitlog_sync: periodic
commitlog_sync_period: 10s
auto_snapshot: false
# The tests write rows of 16 MiB, also on a busy machine.
read_request_timeout: 25s
range_request_timeout: 25s
write_request_timeout: 25s
cas_contention_timeout: 25s
authenticator: PasswordAuthenticator
client_encryption_options: {enabled: true, optional: true, keystore: $dir/keystore, keystore_password: deltapipe}
YAML
cat >"$dir/logback.xml" <<'XML'
<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%level %msg%n</pattern></encoder></appender>
  <root level="INFO"><appender-ref ref="out"/></root>
</configuration>
XML

options=(-Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djdk.attach.allowAttachSelf=true -javaagent:"$(echo "$jars"/*.jamm-*.jar)")
for package in java.base/{java.io,java.lang,java.lang.reflect,java.math,java.net,java.nio,java.util,java.util.concurrent,java.util.concurrent.atomic} \
	java.base/{jdk.internal.loader,jdk.internal.math,jdk.internal.misc,jdk.internal.module,jdk.internal.ref,jdk.internal.reflect,sun.nio.ch} \
	java.management/com.sun.jmx.remote.security java.rmi/sun.rmi.{registry,server} jdk.management/com.sun.management.internal; do
	options+=(--add-opens "$package=ALL-UNNAMED")
done
serve "$port" java "${options[@]}" -cp "$jars/*" -Dcassandra-foreground=true \
	-Dcassandra.config="file://$dir/cassandra.yaml" -Dcassandra.storagedir="$dir" -Dlogback.configurationFile="$dir/logback.xml" \
	-Dcassandra.skip_wait_for_gossip_to_settle=0 -Dcassandra.superuser_setup_delay_ms=0 -Dcassandra.auth_bcrypt_gensalt_log2_rounds=4 \
	-Dcassandra.test.flush_local_schema_changes=false org.apache.cassandra.service.CassandraDaemon

# Every new node has the user cassandra, with that password.
export DELTAPIPE_TEST_CASSANDRA=cassandra://127.0.0.1:$port DELTAPIPE_TEST_CERTIFICATE=$dir/certificate.pem
