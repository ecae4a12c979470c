#!/usr/bin/env bash
# Test and measure nqrl on a GPU machine, which needs no network. Each stage takes under ten minutes.
#
#   bash benchmarks/gpu.sh pack     with a network: download wheels, which travel with the checkout
#   bash benchmarks/gpu.sh tests    the CUDA tests
#   bash benchmarks/gpu.sh ratio    Breakout beside sb3-contrib: both precisions, graphs on and off
#   bash benchmarks/gpu.sh cpu      the same ratio on all the machine's CPU cores
#   bash benchmarks/gpu.sh move     a GPU's run, opened and resumed on the CPU
#   bash benchmarks/gpu.sh curve    --preset strong on Breakout; each call trains it further
#
# Results go to $OUT, or else to build/gpu. REHEARSE=1 runs a brief form of a stage on the CPU.
# With packed wheels, the machine needs x86-64 Linux, Python 3.12, torch, numba, pytest, hypothesis
# and the scientific stack. Without them, it needs nqrl installed with its dev extra.
set -euo pipefail
cd "$(dirname "$0")/.."
wheels=build/wheels work=build/gpu stage=${1-}
out=${OUT:-$work}

pack() {
    rm -rf "$wheels"
    local download=(python3 -m pip download --quiet --dest "$wheels" --only-binary :all:
        --python-version 3.12 --platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64)
    "${download[@]}" pydantic
    "${download[@]}" --no-deps ale-py cloudpickle farama-notifications gymnasium joblib minatar \
        psutil sb3-contrib stable-baselines3
    du -sh "$wheels"
}

tests() { # these folders hold them all, and the others import extras
    timeout 560 python3 -m pytest -q "${selection[@]}" tests/{accel,agents,algorithms,nn,runs} \
        tests/data/test_{replay,windows}.py
}

ratio() {
    timeout 560 python3 benchmarks/speed.py --device "$device" --tasks breakout --bfloat16 --plain \
        --peer-envs 16 --envs "$envs" --repeats "$repeats" "${lags[@]}"
}

cpu() {
    timeout 560 python3 benchmarks/speed.py --tasks breakout --peer-envs 16 --repeats "$repeats" \
        "${lags[@]}"
}

move() {
    local run=$work/moved
    rm -rf "$run"
    python3 train.py --agent nq_dqn --env Breakout --device "$device" --out "$run" \
        --warmup 500 --steps 1500 --max-episode-steps 200 --eval-episodes 2
    python3 evaluate.py "$run" --device cpu --episodes 2
    python3 train.py --resume "$run" --device cpu --steps 2000
}

curve() { # the interrupt saves the run, and status 124 says only that it came
    local run=$work/breakout-$device start
    start=(--agent nq_dqn --env Breakout --preset strong --device "$device" --out "$run" "${small[@]}")
    [[ -e $run/run.json ]] && start=(--resume "$run")
    timeout --signal INT "$seconds" python3 train.py "${start[@]}" || [[ $? == 124 ]]
    python3 benchmarks/curve.py "$run" "$out/breakout" --human 30.5 --published
    if [[ -e $run/evaluations.csv ]]; then cp "$run/evaluations.csv" "$out"; fi
}

case $stage in
    pack) pack; exit ;;
    tests | ratio | cpu | move | curve) ;;
    *) echo "error: name a stage: pack, tests, ratio, cpu, move or curve" >&2; exit 2 ;;
esac

device=cuda selection=(-m cuda) envs=64 repeats=2 lags=() seconds=500 small=()
if [[ -n ${REHEARSE-} ]]; then
    device=cpu selection=(-k stand-in) envs=16 repeats=1 lags=(--lags 1) seconds=40
    small=(--warmup 400 --batch-size 4 --num-envs 4 --update-every 32 --replay-size 5000
        --log-every 100 --max-episode-steps 100)
elif [[ -d $wheels && ! -d $work/site ]]; then
    python3 -m pip install --quiet --no-index --no-deps --target "$work/site" "$wheels"/*.whl
fi
mkdir -p "$work" "$out"
export PYTHONPATH="$PWD:$PWD/$work/site" PYTHONUNBUFFERED=1
{
    python3 -c 'import os, sys, torch
gpu = torch.cuda.get_device_name() if sys.argv[1] == "cuda" else "a rehearsal"
print(f"torch {torch.__version__}, {os.cpu_count()} cores, {gpu}")' "$device"
    "$stage"
} 2>&1 | tee -a "$out/$stage.txt"
