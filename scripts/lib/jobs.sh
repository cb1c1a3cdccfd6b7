# Steps that run in the background of a script. Sourced after deps.sh.

declare -A running_jobs=()
job_logs=$root/build/logs

# start_job NAME COMMAND...: its output is kept in build/logs/NAME.log until finish_job shows it.
start_job() {
    mkdir -p "$job_logs"
    set -m # gives the job a process group of its own, which end_jobs can signal
    ("${@:2}") </dev/null >"$job_logs/$1.log" 2>&1 &
    running_jobs[$1]=$!
    set +m
}

# finish_job NAME: waits for it, and fails if it failed.
finish_job() {
    local status=0
    wait "${running_jobs[$1]}" || status=$?
    unset "running_jobs[$1]"
    cat "$job_logs/$1.log" >&2
    ((status == 0)) || say "The step \"$1\" failed with status $status"
    return $status
}

# For a script's EXIT trap.
end_jobs() {
    local id
    for id in "${running_jobs[@]}"; do
        kill -- "-$id" 2>/dev/null || true
    done
}

# when_idle COMMAND...: it gets only the processor time that nothing else wants, so it fills the
# tests' waits without making them miss their timeouts.
when_idle() { chrt --idle 0 "$@"; }

# Shows where the time goes.
announce() { say "== $* (at $SECONDS s)"; }
