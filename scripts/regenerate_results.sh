#!/usr/bin/env bash
# Runs every study in examples/, and keeps its record, summary and regret picture in results/.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --release --locked
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for study in examples/*.toml; do
    name=$(basename "$study" .toml)
    target/release/regretlab run "$study" --out "$scratch/$name"
    kept=(study.toml summary.csv comparisons.csv)
    case $name in
        baudry) kept+=(regret.csv) ;;
        tuning) kept+=(sweep.svg) ;;
        stress | ten-arms) kept+=(regret.svg) && target/release/regretlab plot "$scratch/$name" --log-x --log-y >/dev/null ;;
        *) kept+=(regret.svg) ;;
    esac
    mkdir -p "results/$name"
    for file in "${kept[@]}"; do cp "$scratch/$name/$file" "results/$name/"; done
done
