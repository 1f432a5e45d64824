#!/usr/bin/env bash
# Runs each command of an installed `urn` once, on drawn blots, away from the checkout.
set -euo pipefail
urn=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
set -x

"$urn" forge --out blots --count 20
"$urn" index blots/train/images --index index
"$urn" trace blots/train/images/00000_* --index index --out traced --method hybrid
"$urn" detect blots/train/images/00000_* --out report
grep -q urn/viewer report/report.html  # The scripts came with the package.

# The smallest network compiles soonest. Its stages still use both optimisers.
small=(
    --config=quickstart --config.data.root=blots --config.batch_size=4
    '--config.model.widths=(8,8)' '--config.model.depths=(0,1)' --config.model.first_dropout=1
    '--config.model.decoder_widths=(8,)' '--config.model.attention_pools=(2,)'
)
"$urn" sweep "${small[@]}" --cases full --list
"$urn" train "${small[@]}" --config.stage1.steps=2 --config.stage2.steps=2 --workdir=run
"$urn" train "${small[@]}" --config.stage1.steps=2 --config.stage2.steps=4 --workdir=run
"$urn" evaluate --workdir=run --protocol=inpainting
"$urn" compare run
