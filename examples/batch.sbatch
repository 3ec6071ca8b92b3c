#!/bin/bash
# Tunes a collection with a Slurm job array. The arguments go to `spmv-tune batch`:
#
#     sbatch examples/batch.sbatch ~/suitesparse --out reports --budget 10s
#     sbatch --array=3,7 examples/batch.sbatch ~/suitesparse --out reports --budget 10s   # only these tasks again
#
# Each task takes its share from Slurm's environment. spmv-tune must be on the PATH, and the nodes must share the folders.
#
#SBATCH --job-name=spmv-tune
#SBATCH --output=spmv-tune-%A_%a.log
#SBATCH --array=0-7
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=16
#SBATCH --mem=64G
#SBATCH --time=08:00:00

# `cuda` fails on a node whose GPU does not work, where `auto` would time its CPU.
exec spmv-tune batch --device cuda "$@"
