# shellcheck shell=bash
# Sourced by each test, whose one argument is the directory of the built examples.
#
# A test asserts that something happens, and not before its time, but never that it happens soon.
# To tell limits apart, it makes one short and the others longer than its patience.
set -euo pipefail
export LC_ALL=C
PATH=$(cd "$1" && pwd):$PATH
patience=30
scratch=$(mktemp -d)
cd "$scratch"

clean_up() {
  local job
  for job in $(jobs -pr); do kill -KILL "$job" 2>/dev/null || true; done
  rm -rf "$scratch"
}
trap clean_up EXIT
# A write to a closed connection should fail, not end the test.
trap : PIPE

fail() {
  echo "FAILED: $*"
  tail -n 40 -- *.log || true
  exit 1
} >&2

now_ms() { echo $((${EPOCHREALTIME/./} / 1000)); }

# equal ACTUAL EXPECTED
equal() { [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"; }

# matches ACTUAL REGEX
matches() { [[ $1 =~ $2 ]] || fail "got '$1', expected a match for '$2'"; }

# not_before START_MS LIMIT_MS
not_before() {
  local passed=$(($(now_ms) - $1))
  ((passed >= $2)) || fail "it happened after $passed ms, before the limit of $2 ms"
}

# exits STATUS COMMAND...: leaves what it printed in $output.
exits() {
  local status=0
  output=$(timeout --foreground "$patience" "${@:2}" 2>&1) || status=$?
  ((status == $1)) || fail "'${*:2}' exited with $status, expected $1: $output"
}

# await_line FILE REGEX [COUNT]
await_line() {
  local give_up=$((SECONDS + patience))
  until (($(grep -Ec -- "$2" "$1") >= ${3-1})); do
    ((SECONDS < give_up)) || fail "$1 has no line that matches '$2'"
    sleep 0.02
  done
}

# launch NAME COMMAND...: runs it in the background, into NAME.log. Sets $pid.
launch() {
  : >"$1.log"
  "${@:2}" >>"$1.log" 2>&1 &
  pid=$!
}

# serve NAME COMMAND...: launches a server, waits until it listens on loopback, and sets $port.
serve() {
  launch "$@"
  await_line "$1.log" '^listening on 127\.0\.0\.1:[0-9]+$'
  port=$(sed -n 's/^listening on .*://p' "$1.log")
}

# stopped NAME PID: it must end cleanly.
stopped() {
  await_line "$1.log" '^stopped$'
  wait "$2" || fail "$1 exited with $?"
}

# stop NAME [SIGNAL]: the latest that was launched.
stop() {
  kill "-${2-INT}" "$pid"
  stopped "$1" "$pid"
}

# connect VARIABLE: to $port; the variable gets the descriptor.
connect() {
  local opened
  exec {opened}<>"/dev/tcp/127.0.0.1/$port"
  printf -v "$1" %s "$opened"
}

hang_up() {
  local descriptor=$1
  exec {descriptor}>&-
}

# receives DESCRIPTOR LINE
receives() {
  local line
  IFS= read -r -t "$patience" -u "$1" line || fail "no line came, expected '$2'"
  equal "${line%$'\r'}" "$2"
}

# until_closed DESCRIPTOR: leaves the rest of its input in $output.
until_closed() {
  local status=0
  output=$(timeout "$patience" cat <&"$1") || status=$?
  ((status != 124)) || fail "the connection was left open"
}

# together FUNCTION...: runs cases side by side, because they mostly wait.
together() {
  local name cases=() failed=0
  for name in "$@"; do
    (
      scratch=$scratch/$name
      mkdir "$scratch"
      cd "$scratch"
      trap clean_up EXIT
      trap : PIPE
      "$name"
      echo "passed: $name"
    ) &
    cases+=("$!")
  done
  for name in "${cases[@]}"; do wait "$name" || failed=1; done
  return "$failed"
}
