# Ports, templates and processes. A process is named SERVICE/ROLE, and its id and its log lie
# under that name in $state.

new_processes=()

die() {
    say "scripts/services: $*"
    exit 1
}

port_is_taken() {
    grep -qs "^ *[0-9]*: [0-9A-F]*:$(printf %04X "$1") [0-9A-F:]* 0A" /proc/net/tcp /proc/net/tcp6
}

# port SERVICE/USE: prints the port chosen for that use. The range lies below the one from which
# the kernel gives out ports, so no passing connection takes it while its server is down.
port() {
    local file=$state/$1.port number
    while [[ ! -s $file ]]; do
        number=$((12000 + SRANDOM % 20000))
        port_is_taken $number || grep -qsx $number "$state"/*/*.port || echo $number >"$file"
    done
    cat "$file"
}

http_url() { echo "http://127.0.0.1:$(port "$1-http")"; }

# fill TEMPLATE NAME=VALUE...: prints the template with each @NAME@ replaced.
fill() {
    local text setting
    text=$(<"$parts/$1")
    for setting in "${@:2}"; do
        text=${text//"@${setting%%=*}@"/"${setting#*=}"}
    done
    printf '%s\n' "$text"
}

# These servers do little for a short time, so a quick start counts for more than peak speed.
java_options=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xms32m
    -Djava.net.preferIPv4Stack=true)

# The mark on the command line tells our process from another that was given its id later.
is_running() {
    [[ -s $state/$1.pid ]] &&
        grep -qszxF -- "-Dgeosluice.process=$state/$1" "/proc/$(<"$state/$1.pid")/cmdline"
}

# A process that is starting cannot be told by its mark, since each exec blanks its command line.
is_alive() { grep -qsE '^State:\s+[RSDT]' "/proc/$(<"$state/$1.pid")/status"; }

# spawn PROCESS COMMAND...: does nothing if it runs already.
spawn() {
    local process=$1 file
    is_running "$process" && return
    for file in "$state/$process"-*.port; do
        ! port_is_taken "$(<"$file")" ||
            die "another program has port $(<"$file") now; remove $file to choose a new one"
    done
    [[ ! -f $state/$process.log ]] || mv "$state/$process.log" "$state/$process.previous.log"
    setsid "${@:2}" </dev/null >"$state/$process.log" 2>&1 9>&- &
    echo $! >"$state/$process.pid"
    new_processes+=("$process")
    until is_running "$process" || [[ ! -d /proc/$! ]]; do sleep 0.01; done
}

# launch PROCESS JAVA_ARGUMENT...
launch() { spawn "$1" java "${java_options[@]}" "-Dgeosluice.process=$state/$1" "${@:2}"; }

# launch_program PROCESS NAME=VALUE... -- COMMAND...: the mark takes the place of its name.
launch_program() {
    local process=$1 environment=()
    while shift && [[ $1 != -- ]]; do environment+=("$1"); done
    spawn "$process" env "${environment[@]}" \
        bash -c 'exec -a "-Dgeosluice.process=$0" "$@"' "$state/$process" "${@:2}"
}

# run_tool SERVICE JAVA_ARGUMENT...: silent unless it fails.
run_tool() {
    java "${java_options[@]}" "${@:2}" </dev/null >"$state/$1/tool.log" 2>&1 ||
        die "a tool of $1 failed:"$'\n'"$(tail -n 20 "$state/$1/tool.log")"
}

# await SERVICE COMMAND...: repeats the command until it works, as long as the service lives.
await() {
    local deadline=$((SECONDS + 240)) process
    while true; do
        for process in $("$1_processes"); do
            is_alive "$1/$process" ||
                die "$1/$process ended:"$'\n'"$(tail -n 20 "$state/$1/$process.log")"
        done
        "${@:2}" && return
        ((SECONDS < deadline)) || die "$1 did not come up; its logs are in $state/$1"
        sleep 0.2
    done
}

signal() {
    ! is_running "$2" || kill "-$1" "$(<"$state/$2.pid")" 2>/dev/null || true
}

end_processes() {
    local process id deadline=$((SECONDS + 20))
    for process in "$@"; do
        signal TERM "$process"
        signal CONT "$process"
    done
    for process in "$@"; do
        is_running "$process" || continue
        id=$(<"$state/$process.pid")
        # Its ports stay bound until its last thread is gone, which is after its command line is.
        while grep -qsE '^(State:\s+[^Z[:space:]]|Threads:\s+([2-9]|1[0-9]))' "/proc/$id/status"; do
            ((SECONDS < deadline)) || signal KILL "$process"
            sleep 0.05
        done
    done
}
