#!/usr/bin/env bash
# Runs a command against a private one-node Slurm on loopback: with_slurm.sh COMMAND...
# Exits with 77 (skipped) where that cannot be done.
set -euo pipefail
PATH=$PATH:/usr/sbin

skip() {
  echo "SKIP: $1"
  exit 77
}

for program in munged mungekey slurmctld slurmd sbatch unshare; do
  command -v "$program" >/dev/null || skip "$program is missing; install slurm-wlm and munge"
done
((EUID == 0)) || skip "slurmd needs root"

# The daemons listen on the address of the host's name, so they get a name of their own: localhost.
if [[ $(hostname) != localhost ]]; then
  unshare --uts true || skip "cannot make a UTS namespace"
  exec unshare --uts bash -c 'hostname localhost && exec "$@"' - "$0" "$@"
fi

folder=$(mktemp -d)
chmod 755 "$folder"
daemons=()
stop() {
  if ((${#daemons[@]})); then kill "${daemons[@]}" 2>/dev/null || true; fi
  wait
  rm -rf "$folder"
}
trap stop EXIT

free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

export SLURM_CONF=$folder/slurm.conf
mkdir "$folder/state" "$folder/spool"
cat >"$SLURM_CONF" <<TEXT
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$folder/munge.socket
SlurmUser=root
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=test Nodes=localhost Default=YES State=UP
TEXT

# await COMMAND...: fails, with the daemons' logs, if it does not succeed within half a minute.
await() {
  for _ in {1..150}; do
    if "$@"; then return; fi
    sleep 0.2
  done
  tail -n 20 "$folder"/*.log >&2
  return 1
}
node_is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }

mungekey --create --keyfile="$folder/munge.key"
munged --foreground --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
  --pid-file="$folder/munged.pid" --seed-file="$folder/munged.seed" &>"$folder/munged.log" &
daemons+=($!)
await test -S "$folder/munge.socket"
slurmctld -D &>"$folder/slurmctld.log" &
daemons+=($!)
slurmd -D -N localhost &>"$folder/slurmd.log" &
daemons+=($!)
await node_is_idle
"$@"
