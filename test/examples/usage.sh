#!/usr/bin/env bash
# Help, and mistakes on the command line.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/support.sh"

# refused MESSAGE COMMAND...
refused() {
  exits 2 "${@:2}"
  equal "$output" "error: $1"$'\nTry --help.'
}

for program in echo_server http_server chat_server deadline_client reconnecting_client demo \
  per_core_server; do
  exits 0 "$program" --help
  matches "$output" "Usage: $program .*--[a-z]+ TIME .*default: "
  refused 'unknown option "--colour"' "$program" --colour=red
done

refused '--idle: "30" needs a unit, as in 30s or 30ms' echo_server --idle 30
refused '--idle needs a value' echo_server --idle --port 0
refused '--port: "65536" is not a whole number from 0 to 65535' echo_server --port 65536
refused '--port: "-1" is not a whole number from 0 to 65535' echo_server --port -1
refused '--threads: "0" is not a whole number from 1 to 256' echo_server --threads=0
refused '--address: "1.2.3" is not an IP address, such as 127.0.0.1 or ::1' \
  echo_server --address 1.2.3
refused 'unknown option "--a\x0ab"' echo_server $'--a\nb'
refused '--max must be at least --initial' reconnecting_client --initial 2s --max 1s
refused '--duration must be longer than --idle' demo --duration 1s
