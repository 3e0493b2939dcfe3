# shellcheck shell=bash
# Starting, awaiting and stopping processes.

# The boot and start time of a live process: tells it from a later one with the same pid.
birth_of() {
  local stat fields
  { stat=$(<"/proc/$1/stat"); } 2>/dev/null || return 1
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z ]] && echo "$(</proc/sys/kernel/random/boot_id)/${fields[19]}"
}

# Prints the recorded pid of a process; fails unless that very process is still alive.
pid_of() {
  local pid birth
  { read -r pid birth <"$LAB_DIR/run/$1.pid"; } 2>/dev/null || return 1
  [[ -n $birth && $(birth_of "$pid") == "$birth" ]] && echo "$pid"
}

running() { pid_of "$1" >/dev/null; }

# start NAME COMMAND...: runs it in its own process group, unless it is running already.
start() {
  local name=$1
  shift
  running "$name" && return
  setsid "$@" </dev/null >>"$LAB_DIR/log/$name.log" 2>&1 9>&- &
  echo "$! $(birth_of $!)" >"$LAB_DIR/run/$name.pid"
  disown
}

# stop SIGNAL NAME...: signals each process group, and kills what is left after 15 seconds.
stop() {
  local signal=$1 name pid deadline=$((SECONDS + 15)) pids=()
  shift
  for name; do
    if pid=$(pid_of "$name"); then
      kill "-$signal" -- "-$pid" 2>/dev/null || true
      pids+=("$pid")
    fi
  done
  for name; do
    while running "$name" && ((SECONDS < deadline)); do sleep 0.2; done
  done
  for pid in "${pids[@]}"; do kill -KILL -- "-$pid" 2>/dev/null || true; done
  for name; do rm -f "$LAB_DIR/run/$name.pid"; done
}

fail_with_log() {
  tail -n 20 "$LAB_DIR/log/$1.log" >&2
  die "$1 $2; see $LAB_DIR/log/$1.log"
}

# await NAME COMMAND...: waits until the command succeeds, for as long as NAME lives.
await() {
  local name=$1 deadline=$((SECONDS + LAB_TIMEOUT))
  shift
  until "$@" >/dev/null 2>&1; do
    running "$name" || fail_with_log "$name" "exited"
    ((SECONDS < deadline)) || fail_with_log "$name" "did not answer in ${LAB_TIMEOUT}s"
    sleep 1
  done
}

# once STEP COMMAND...: runs a set-up step, unless it has succeeded in this LAB_DIR before.
once() {
  local step=$1 status
  shift
  [[ -e $LAB_DIR/done/$step ]] && return
  set +e
  (set -e; "$@") >>"$LAB_DIR/log/$step.log" 2>&1
  status=$?
  set -e
  ((status == 0)) || fail_with_log "$step" "failed"
  touch "$LAB_DIR/done/$step"
}

# Runs the named functions side by side, and fails if any of them does.
together() {
  local job pid pids=() status=0
  for job; do
    "$job" &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || status=1; done
  return "$status"
}

port() { echo $((LAB_PORT_BASE + PORT_OFFSET[$1])); }
listening() { (: <>"/dev/tcp/127.0.0.1/$(port "$1")") 2>/dev/null; }
answering() { curl -fsS --noproxy '*' --max-time 10 -o /dev/null "http://127.0.0.1:$(port "$1")/"; }
consuming() { python3 "$HERE/python/consuming.py" "$(port rabbitmq)" "$1"; }
