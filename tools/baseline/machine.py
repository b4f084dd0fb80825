"""The device, and how work is compiled, captured and timed on it."""

import statistics
import time
from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar, cast

import torch
from settings import Settings

Work = Callable[[], object]
Function = TypeVar("Function", bound=Callable[..., object])

WARM_UPS = 3


class Machine:
    def __init__(self, settings: Settings) -> None:
        self.cuda = settings.device == "cuda" or (
            settings.device == "auto" and torch.cuda.is_available()
        )
        self.device = torch.device("cuda" if self.cuda else "cpu")
        narrow = self.cuda if settings.precision == "auto" else settings.precision == "bf16"
        self.dtype = torch.bfloat16 if narrow else torch.float32
        self.newton_schulz_dtype = torch.float16 if narrow else torch.float32
        self.compiles = settings.compile == "on"
        # Past this many shapes of one function, PyTorch would quietly stop compiling it.
        torch._dynamo.config.recompile_limit = 64

    def name(self) -> str:
        if self.cuda:
            return str(torch.cuda.get_device_name())
        return f"CPU, {torch.get_num_threads()} threads"

    def compiled(self, function: Function) -> Function:
        """Graphs are left to `captured`, which makes one of a whole step, not one of each block."""
        if not self.compiles:
            return function
        mode = "max-autotune-no-cudagraphs"
        return cast(Function, torch.compile(function, mode=mode, dynamic=False))

    def captured(self, work: Work) -> Work:
        """`work` as one CUDA graph. It must read and write the same tensors each time."""
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(WARM_UPS):
                work()
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            work()
        return cast(Work, graph.replay)

    def milliseconds(self, work: Work, repeats: int) -> list[float]:
        """After warming up. On a GPU nothing waits until every repeat is queued."""
        for _ in range(WARM_UPS):
            work()
        if not self.cuda:
            moments = [time.perf_counter()]
            for _ in range(repeats):
                work()
                moments.append(time.perf_counter())
            return [1e3 * (end - start) for start, end in pairwise(moments)]
        events = [torch.cuda.Event(enable_timing=True) for _ in range(repeats + 1)]
        events[0].record()
        for event in events[1:]:
            work()
            event.record()
        torch.cuda.synchronize()
        return [start.elapsed_time(end) for start, end in pairwise(events)]

    def median(self, work: Work, repeats: int = 5) -> float:
        return statistics.median(self.milliseconds(work, repeats))
