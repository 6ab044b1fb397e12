# Sourced, after packages.sh, by the scripts that consist of named stages.

# run_stages FUNCTION...: runs them two at a time, in that order, and fails if any did.
#
# A build leaves a core idle while it configures, links and tests, so two stages on half the cores
# each finish sooner than one after the other. Name the longest first. The output of a stage is shown
# if it fails, or if it is the only one.
run_stages() {
  local name logs status=0 lanes=$((CMAKE_BUILD_PARALLEL_LEVEL > 1 ? 2 : 1))
  for name in "$@"; do
    declare -F "$name" >/dev/null || { echo "There is no stage named $name." >&2 && exit 2; }
  done
  if (($# == 1)); then
    "$1"
    echo "$1 passed in $SECONDS s"
    return
  fi

  logs=$(mktemp -d)
  for name in "$@"; do
    (($(jobs -rp | wc -l) < lanes)) || wait -n || true
    (
      SECONDS=0
      CMAKE_BUILD_PARALLEL_LEVEL=$((CMAKE_BUILD_PARALLEL_LEVEL / lanes))
      trap '[[ -e $logs/$name.passed ]] || { tail -n 100 "$logs/$name"; echo "$name FAILED"; } >&3' EXIT
      "$name" >"$logs/$name" 2>&1
      touch "$logs/$name.passed"
      echo "$name passed in $SECONDS s"
    ) 3>&1 &
  done
  wait
  for name in "$@"; do
    [[ -e $logs/$name.passed ]] || { echo "FAILED: $name; its output is in $logs/$name" && status=1; }
  done
  ((status == 0)) || return 1
  rm -r "$logs"
  echo "All passed in $SECONDS s"
}

fail() { echo "$*" >&2 && exit 1; }
