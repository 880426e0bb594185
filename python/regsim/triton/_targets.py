"""Which architecture Triton compiles for, and which model stands for the GPU that is there."""

import contextlib
import functools
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from triton.backends.compiler import GPUTarget
from triton.runtime import driver

from .. import _api
from .._calls import ask
from .._errors import Error
from .._library import Status
from .._models import architectures_for


def target_of(options: Mapping[str, Any]) -> GPUTarget:
    """For the GPUs that regsim's keywords name."""
    architectures = architectures_for(options)
    if len(architectures) != 1:
        raise Error("Triton compiles for one architecture at a time: make a call for each of these GPUs")
    return GPUTarget("cuda", architectures.pop(), 32)


def present_target() -> GPUTarget | None:
    try:
        return driver.active.get_current_target()
    except RuntimeError:  # Triton has found no GPU
        return None


def present_model(target: GPUTarget) -> tuple[dict[str, Any], str | None]:
    """The options that stand for the current device, and what they assume."""
    card = driver.active.get_device_interface().get_device_properties(driver.active.get_current_device())
    return model_for(card.name, target.arch, card.multi_processor_count)


@functools.cache
def model_for(card: str, arch: int, sms: int) -> tuple[dict[str, Any], str | None]:
    models = [
        model for model in _api.gpus().gpus if model.values["chip.arch"] == arch and model.name != "toy"
    ]
    if not models:
        raise Error(f"there is no model of {card}, nor of any other sm_{arch} card")
    alike = [model for model in models if model.values["chip.sms"] == sms]
    if alike and ask("gpus", [([], {"gpu": card})]).status == Status.OK:
        return {"gpu": card}, None
    nearest = min(models, key=lambda model: abs(model.values["chip.sms"] - sms))
    return {"gpu": nearest.name, "set": {"chip.sms": sms}}, (
        f"there is no model of {card}; assuming that it is like {nearest.name} with {sms} SMs "
        "('regsim calibrate -o mygpu.ini' makes one, for prune's gpu=)"
    )


class TargetedDriver:
    """Names a target to the threads that have joined, and is the real driver, if any, to all others."""

    def __init__(self, target: GPUTarget, real: Any) -> None:
        self._target, self._real, self._threads = target, real, set[int]()

    def join(self) -> None:
        self._threads.add(threading.get_ident())

    def __getattr__(self, name: str) -> Any:
        if name == "get_current_target" and threading.get_ident() in self._threads:
            return lambda: self._target
        return getattr(self._real or driver.default, name)


DRIVER_LOCK = threading.RLock()


@contextlib.contextmanager
def targeting(target: GPUTarget) -> Iterator[TargetedDriver]:
    """`tl.target_info` asks the driver, not the compiler. With none it would choose a kernel's code for no
    GPU at all, and Triton would cache that build for the real one."""
    with DRIVER_LOCK:
        previous = driver._active
        stand_in = TargetedDriver(target, previous)
        if previous and previous.get_current_target() == target:
            yield stand_in
            return
        stand_in.join()
        driver.set_active(stand_in)
        try:
            yield stand_in
        finally:
            driver.set_active(previous)
