#!/usr/bin/env bash
# remove-each-sync.sh GPUSIM DITHER: blanks each synchronising instruction in the PTX of a copy of
# the program, one at a time. gpusim must find a hazard each time, unless it is listed as needless.
set -euo pipefail
gpusim=$1 dither=$2

# By kernel, and by its place among that kernel's synchronising instructions. This kernel stores two
# tiles, and the __syncwarp before the first has already put the reads of both behind it.
needless='attention_backward_keys.* 5$'

opcodes='bar\.|barrier\.|mbarrier\.|membar\.|fence\.|wgmma\.fence|(wgmma|cp\.async|cp\.async\.bulk)\.(wait|commit)_'
synchronising="(?<![\\w.:])(@!?%\\w+\\s+)?($opcodes)[^;]*;"

# The machine code carries copies of the PTX for debuggers, whose lines end in a zero byte.
in_text='(?=[^\x00]*$)'

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# The flags with which `dither check` soon reaches a kernel, and gives it rows of several warps.
flags_for() {
  case $1 in
    *attention_*Li64E*) echo "--only attention --heads 1 --head-dim 64" ;;
    *attention_*) echo "--only attention --heads 1" ;;
    *ada_norm_*) echo "--only layer --heads 4" ;;
    *muon_*) echo "--only together --heads 1" ;;
    *polar_product*) echo "--only muon --heads 2 --kernels ampere" ;;
    *adam*) echo "--only adam --heads 1" ;;
    *squared_error*) echo "--only squared_error --heads 1" ;;
    *) echo "--only sum_squares --heads 1" ;;
  esac
}

removed=0 caught=0 surprises=0
while IFS=: read -r offset text; do
  if [[ $text == .entry* ]]; then
    kernel=${text#.entry } place=0
    continue
  fi
  # The Hopper kernels have thousands between them, and the chains share the other product's code.
  [[ $kernel != *hopper* && $kernel != *polar_chains* ]] || continue
  ((++place, ++removed))
  cp "$dither" "$scratch/dither"
  printf '%*s' "${#text}" '' | dd of="$scratch/dither" bs=1 seek="$offset" conv=notrunc status=none
  read -ra words <<<"check --kernels portable --layers 1 --batch-size 1 $(flags_for "$kernel")"
  [[ $kernel != *ladder* ]] || words=(ladder gemm --shape 64x32x192 --repeats 1)
  output=$("$gpusim" "$scratch/dither" "${words[@]}" 2>&1) || true

  found=needless expected=caught
  if grep -Eq '^gpusim: (race|uninitialised|deadlock|missing)' <<<"$output"; then
    found=caught
    ((++caught))
  fi
  [[ ! "$kernel $place" =~ $needless ]] || expected=needless
  [[ $found != "$expected" ]] || continue
  echo "$text, number $place in $kernel: not $expected"$'\n'"$output"
  ((++surprises))
done < <(LC_ALL=C grep -aboP "(\\.entry \\w+|$synchronising)$in_text" "$dither")

echo "$removed instructions removed, $caught caught, $surprises surprises"
((caught > 0 && surprises == 0))
