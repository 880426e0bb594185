"""The hook that shortens `triton.autotune`'s list of configs."""

import logging
import math
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from triton import Config, knobs
from triton.runtime.autotuner import Autotuner

from .._errors import Error
from ._compiling import describe
from ._ranking import rank_for
from ._targets import present_model, present_target, target_of

# Not `warnings`, which a user may have turned into errors.
log = logging.getLogger("regsim.triton")


def calling_autotuner() -> Autotuner:
    """Triton tells a hook the arguments and the grid, but not the function."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code is Autotuner.prune_configs.__code__:
            return frame.f_locals["self"]
        frame = frame.f_back
    raise Error("the hook was not called by triton.autotune")


def is_traced() -> bool:
    """torch.compile calls the hook itself, with tensors and sizes that are only symbols."""
    return "torch" in sys.modules and sys.modules["torch"].compiler.is_compiling()


@dataclass
class Pruner:
    top_k: int | float
    gpu: str | os.PathLike[str] | None
    jobs: int | None
    said: set[str] = field(default_factory=set)

    def say_once(self, text: str) -> None:
        if text not in self.said:
            self.said.add(text)
            log.warning("regsim: %s", text)

    def shortlist(self, configs: list[Config], count: int, values: dict[str, Any]) -> list[Config]:
        tuner, present = calling_autotuner(), present_target()
        if present and present.backend != "cuda":
            raise Error("the GPU is not NVIDIA's")
        model: dict[str, Any] = {"gpu": self.gpu or "h100"}
        if present and not self.gpu:
            model, assumed = present_model(present)
            if assumed:
                self.say_once(assumed)
        target = target_of(model)
        if present and present.arch != target.arch:
            raise Error(f"the model is of sm_{target.arch}, and the GPU is sm_{present.arch}")

        grid = values.pop("grid", None)
        values.pop("warmup", None)
        ranking = rank_for(target, tuner, configs, grid, values, model | {"jobs": self.jobs})
        if knobs.autotuning.print:
            print(f"regsim's ranking for {ranking}")
        for text in ranking.warnings:
            self.say_once(text)
        if unjudged := [candidate for candidate in ranking if candidate.status in ("doubtful", "unknown")]:
            self.say_once(
                f"keeping {len(unjudged)} of {len(configs)} configs of {ranking.kernel}, "
                f"which it cannot judge: {unjudged[0].reason}"
            )
        # In the user's order, which decides ties. If none can run, the error is for Triton to raise.
        kept = {id(config) for config in ranking.shortlist(count)}
        return [config for config in configs if id(config) in kept] or configs

    def prune(
        self, configs: list[Config], named_args: dict[str, Any], keywords: dict[str, Any]
    ) -> list[Config]:
        count = self.top_k if isinstance(self.top_k, int) else math.ceil(self.top_k * len(configs))
        if len(configs) <= count:
            return configs
        try:
            return self.shortlist(configs, count, named_args | keywords)
        except Exception as problem:  # whatever goes wrong, the launch goes on as it would without the hook
            log.debug("regsim could not prune", exc_info=True)
            self.say_once(f"keeping all {len(configs)} configs: {describe(problem)}")
            return configs


def prune(
    top_k: float = 3,
    *,
    gpu: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    first: Callable[..., list[Config]] | None = None,
) -> dict[str, Any]:
    """For `triton.autotune(prune_configs_by=...)`: keeps the `top_k` configs that regsim finds fastest, and any
    that it cannot judge.

    `top_k` is a count, or a float up to 1.0 for a share. `gpu` is a model in place of the present GPU's.
    `first` is an `early_config_prune` of your own, to apply beforehand.
    """
    is_count = isinstance(top_k, int) and top_k >= 1
    if not is_count and not (isinstance(top_k, float) and 0 < top_k <= 1):
        raise Error(f"top_k is a count from 1, or a share up to 1.0, not {top_k!r}")
    if gpu:
        target_of({"gpu": gpu})  # a misspelt name is an error now, and not a warning at the launch
    pruner = Pruner(top_k, gpu, jobs)

    def early_config_prune(
        configs: list[Config], named_args: dict[str, Any], /, **keywords: Any
    ) -> list[Config]:
        configs = list(first(configs, named_args, **keywords) if first else configs)
        return configs if is_traced() else pruner.prune(configs, named_args, keywords)

    return {"early_config_prune": early_config_prune}
