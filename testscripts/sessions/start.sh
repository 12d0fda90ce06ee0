# Each session starts with this. Sessions show results; the scripts in the other folders test messages.
cp -R "$ROOT/testscripts/sessions/inputs/." .
set -o pipefail
exec 2>/dev/null
