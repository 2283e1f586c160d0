#!/usr/bin/env bash
# Usage, with fnmt on the PATH, after `fnmt prepare`:
#   sbatch --gpus-per-node G [--nodes N] [--time T] pipeline/train.slurm CONFIG [key=value ...]
# Trains with one process for each GPU, or with PROCESSES on each node. Five minutes before the time limit it saves and
# puts itself back into the queue. A job that Slurm pre-empts or requeues resumes from its checkpoint.
#SBATCH --job-name=fnmt
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --requeue
#SBATCH --signal=B:USR1@300
#SBATCH --open-mode=append
set -uo pipefail

export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=280 # seconds that the workers get to save
first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
stopping=
# scancel signals every process of the job's steps, and spares this script.
trap 'stopping=yes; scancel --signal=USR1 "$SLURM_JOB_ID"' USR1
# On pre-emption the workers get SIGTERM too. The job must last until they have saved.
trap : TERM

srun --kill-on-bad-exit --cpus-per-task "$SLURM_CPUS_PER_TASK" \
  torchrun --nnodes "$SLURM_NNODES" --nproc-per-node "${PROCESSES:-gpu}" \
  --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "$first_node:$((20000 + SLURM_JOB_ID % 10000))" \
  --signals-to-handle SIGTERM,SIGINT,SIGHUP,SIGUSR1 -m factored_nmt train "$@" &
step=$!
until wait "$step"; status=$?; ! kill -0 "$step" 2>/dev/null; do :; done # a signal ends `wait` early

if [[ $stopping && $status -ne 0 ]]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
