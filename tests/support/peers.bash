# Sourced, instead of tap.bash, by the scripts that bring other allocators and preloads along.
# shellcheck source=tests/support/tap.bash
source "${BASH_SOURCE[0]%/*}/tap.bash"

# A fault here is often a deadlock.
: "${TEST_TIMEOUT:=60}"
export mocks=$hosts/.libs

# peer NAME: prints the path of libNAME.so, if that is a malloc for the target. PEER_LIBDIR names
# a directory of other builds to use.
peer() {
    local path
    [[ $is_glibc == yes && -z $emulator ]] || return
    path=${PEER_LIBDIR:+$PEER_LIBDIR/lib$1.so}
    [[ -n $path ]] || path=$("${cc[@]}" -print-file-name="lib$1.so")
    [[ $path == */* && -e $path ]] || return
    grep -qE ' [TWi] malloc(@|$)' <<<"$("${nm[@]}" -D "$path")" && echo "$path"
}

# beside in-front|behind OTHER BACKEND [VARIABLE=VALUE]... PROGRAM [ARG]...: as "on", with another
# preload in front of the library or behind it. The backend may be "auto".
beside() {
    local list=$preload:$2
    if [[ $1 == in-front ]]; then list=$2:$preload; fi
    if [[ $3 == jemalloc ]]; then list+=:libjemalloc.so.2; fi
    target LD_PRELOAD="$list" ALIGNED_BACKEND="$3" "${@:4}"
}

# reports FILTER COMMAND...: the command succeeds, and the filter holds for its JSON report.
reports() {
    rm -f "$scratch/report.json"
    ALIGNED_REPORT=$scratch/report.json "${@:2}" && cat "$scratch/report.json" &&
        jq -e "$1" "$scratch/report.json"
}

# check_report DESCRIPTION FILTER COMMAND...
check_report() {
    if have jq; then check "$1" reports "${@:2}"; else skip "$1" "jq is not installed"; fi
}

has_seccomp() { [[ -z $emulator ]] && "$hosts/sandboxed" exec true; }
