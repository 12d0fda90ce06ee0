# A standalone HBase, from Apache's jars: ZooKeeper, a master and a region server
# in one JVM. See scripts/with-store.
#
# It takes plain connections, and on the same ports TLS with a client certificate.

jars=$(maven_install hbase org.apache.hbase:hbase-server:2.6.4-hadoop3)
shell_jars=$(maven_install hbase-shell org.apache.hbase:hbase-shell:2.4.17)
command -v openssl >/dev/null || apt_install openssl
port=$(free_port)

# One certificate, with its key, stands for the server, its clients and their authority.
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=deltapipe -addext subjectAltName=IP:127.0.0.1,DNS:localhost \
	-keyout "$dir/key.pem" -out "$dir/authority.pem" 2>/dev/null
cat "$dir/authority.pem" "$dir/key.pem" >"$dir/certificate.pem"

mkdir "$dir/conf"
{
	echo '<configuration>'
	while read -r name value; do
		echo "<property><name>$name</name><value>$value</value></property>"
	done <<SETTINGS
hbase.tmp.dir $dir/data
hadoop.tmp.dir $dir/hadoop
hbase.unsafe.stream.capability.enforce false
hbase.wal.provider filesystem
hbase.zookeeper.quorum 127.0.0.1
hbase.zookeeper.property.clientPort $port
hbase.master.hostname 127.0.0.1
hbase.master.ipc.address 127.0.0.1
hbase.master.port 0
hbase.master.info.port -1
hbase.unsafe.regionserver.hostname 127.0.0.1
hbase.regionserver.ipc.address 127.0.0.1
hbase.regionserver.port 0
hbase.regionserver.info.port -1
hbase.master.wait.on.regionservers.timeout 100
hbase.master.wait.on.regionservers.interval 100
hbase.procedure.remote.dispatcher.delay.msec 1
hbase.assignment.dispatch.wait.msec 1
hbase.hregion.memstore.mslab.enabled false
hbase.client.retries.number 7
hbase.server.netty.tls.enabled true
hbase.server.netty.tls.supportplaintext true
hbase.rpc.tls.keystore.location $dir/certificate.pem
hbase.rpc.tls.truststore.location $dir/authority.pem
SETTINGS
	echo '</configuration>'
} >"$dir/conf/hbase-site.xml"
cat >"$dir/conf/log4j.properties" <<'SETTINGS'
log4j.rootLogger=WARN,out
log4j.logger.org.apache.hadoop.hbase.master.HMaster=INFO
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.target=System.err
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
SETTINGS

options=(-Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true -Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true)
for package in java.base/{java.io,java.lang,java.lang.reflect,java.net,java.nio,java.util,java.util.concurrent,jdk.internal.misc,jdk.internal.ref,sun.nio.ch}; do
	options+=(--add-opens "$package=ALL-UNNAMED")
done
serve "$port" java "${options[@]}" -cp "$dir/conf:$jars/*" org.apache.hadoop.hbase.master.HMaster start

# ZooKeeper listens long before the master is ready.
deadline=$((SECONDS + 300))
until grep -q 'Master has completed initialization' "$dir/$port.log"; do
	if ! kill -0 "${servers[-1]}" 2>/dev/null || [ $SECONDS -gt $deadline ]; then
		echo "with-store: HBase's master did not start:" >&2
		tail -n 30 "$dir/$port.log" >&2
		exit 1
	fi
	sleep 0.2
done

# This is what "hbase shell" runs.
{
	echo '#!/usr/bin/env bash'
	echo "exec java ${options[*]@Q} -cp '$dir/conf:$shell_jars/*' org.jruby.JarBootstrapMain \"\$@\""
} >"$dir/hbase-shell"
chmod +x "$dir/hbase-shell"

export DELTAPIPE_TEST_HBASE=hbase://127.0.0.1:$port DELTAPIPE_TEST_HBASE_SHELL=$dir/hbase-shell DELTAPIPE_TEST_CERTIFICATE=$dir/certificate.pem
