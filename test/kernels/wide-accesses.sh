#!/bin/sh
# wide-accesses.sh LIBRARY: fails if the compiler has split a kernel's 16-byte access.
#
# A split pack leaves 16-bit accesses in the PTX, or single words at offsets 4, 8 and 12 from one
# register. Scalars, such as a row's statistics or a step's rates, leave neither. The ladders' lower
# rungs are narrow on purpose.
tr -cd '[:print:]\n\t' <"$1" | awk '
  /\.entry/ { kernel = $NF; kernels++; split("", words); is_rung = /ladder/ }
  is_rung { next }
  /(ld|st)\.global(\.nc)?\.[bfsu]16/ { print kernel, $0; faults++ }
  /(ld|st)\.global(\.nc)?\.[bfsu]32.*\+(4|8|12)\]/ {
    base = $0; sub(/.*\[/, "", base); sub(/\+.*/, "", base)
    if (++words[$1 base] == 3) { print kernel, $0; faults++ }
  }
  END { print kernels + 0, "kernels,", faults + 0, "split accesses"; exit !kernels || faults }'
