#!/usr/bin/env bash
# sbatch --nodes=2 --ntasks-per-node=8 --gpus-per-node=8 docs/train.sbatch --config=configs/scisp_c.py
#SBATCH --job-name=urn
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=TERM@120

# Two minutes before the limit, the tasks get SIGTERM. They save, and exit with 143.
srun python train.py "$@"
status=$?
if [ "$status" -eq 143 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
