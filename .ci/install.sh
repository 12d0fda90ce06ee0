# Functions that install programs for the checks. Each does nothing the second time.

# apt_install PACKAGE…
apt_install() {
	dpkg -s "$@" >/dev/null 2>&1 && return
	local sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# conda_install NAME PACKAGE… installs from conda-forge and prints the bin directory.
conda_install() {
	local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/deltapipe/$1
	shift
	if [ "$(cat "$prefix/.installed" 2>/dev/null)" != "$*" ]; then
		micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2 || return
		echo "$*" >"$prefix/.installed"
	fi
	echo "$prefix/bin"
}

# maven_install NAME GROUP:ARTIFACT:VERSION[:CLASSIFIER]… fetches jars with all that they
# need at run time, and prints their directory, for java -cp "DIRECTORY/*".
maven_install() {
	local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/deltapipe/$1
	shift
	command -v java >/dev/null || apt_install default-jre-headless >&2 || return
	if [ "$(cat "$prefix/.installed" 2>/dev/null)" != "$*" ]; then
		command -v mvn >/dev/null || apt_install maven >&2 || return
		rm -rf "$prefix"
		mkdir -p "$prefix"
		maven_project "$@" >"$prefix/pom.xml"
		mvn -q -B -f "$prefix/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
			-DincludeScope=runtime -Dmdep.prependGroupId -DoutputDirectory="$prefix/lib" >&2 || return
		echo "$*" >"$prefix/.installed"
	fi
	echo "$prefix/lib"
}

# maven_project GROUP:ARTIFACT:VERSION[:CLASSIFIER]… prints a project that depends on these.
maven_project() {
	local coordinates group artifact version classifier
	echo '<project><modelVersion>4.0.0</modelVersion>'
	echo '<groupId>deltapipe</groupId><artifactId>server</artifactId><version>0</version><dependencies>'
	for coordinates; do
		IFS=: read -r group artifact version classifier <<<"$coordinates"
		echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version>"
		echo "${classifier:+<classifier>$classifier</classifier>}</dependency>"
	done
	echo '</dependencies></project>'
}
