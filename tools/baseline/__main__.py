"""Dither's recipe in PyTorch, as fast as PyTorch allows: what Dither's speed is held against."""

import argparse
import json

import compare
import loader
import settings
from bench import bench_sample, bench_step
from replay import replay


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/baseline", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    compare.add_flags(commands.add_parser("compare", help="time both, and print the ratios"))

    bench = commands.add_parser("bench", help="time PyTorch alone, and print JSON")
    bench.add_argument("subject", choices=["step", "sample"])
    bench.add_argument("--repeats", type=int, help="by default 20 steps, or 3 batches of samples")
    settings.add_flags(bench)

    loader.add_flags(commands.add_parser("loader", help="time a DataLoader, and print JSON"))

    case = commands.add_parser("replay", help="what `dither replay` does")
    case.add_argument("case")
    case.add_argument("--out", required=True)
    case.add_argument("--steps", type=int)
    settings.add_flags(case)

    flags = parser.parse_args()
    if flags.command == "compare":
        return 0 if compare.compare(flags) else 1
    if flags.command == "loader":
        print(json.dumps(loader.bench_loader(flags)))
        return 0
    chosen = settings.from_flags(flags)
    if flags.command == "replay":
        replay(chosen, flags.case, flags.out, flags.steps)
    elif flags.subject == "step":
        print(json.dumps(bench_step(chosen, flags.repeats or 20)))
    else:
        print(json.dumps(bench_sample(chosen, flags.repeats or 3)))
    return 0


raise SystemExit(main())
