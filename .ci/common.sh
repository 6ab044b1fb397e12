# Sourced by `run` and `release`, from the repository's root.
source cmake/packages.sh
source cmake/stages.sh
export CI=true CTEST_PARALLEL_LEVEL=2
# Huge pages take a tenth off the compilers' time.
export GLIBC_TUNABLES=glibc.malloc.hugetlb=1

need_toolchain test context
need_packages git python3 pkg-config libcli11-dev libssl-dev liburing-dev clang-19 libclang-rt-19-dev llvm-19

# build_and_test PRESET [CMAKE_ARGUMENT...]
build_and_test() {
  cmake --preset "$@" >/dev/null
  cmake --build --preset "$1"
  ctest --preset "$1"
}
