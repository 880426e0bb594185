"""What another package's compiler has to know of the GPUs that a call names."""

from collections.abc import Mapping
from typing import Any

from ._calls import ask, result_of
from ._errors import Error
from ._options import spell
from ._results import Gpu


def architectures_for(options: Mapping[str, Any]) -> set[int]:
    """90 for sm_90. Any warning about a name is left to the prediction."""
    varied = [text or "" for _, text in spell({"vary": options.get("vary")})]
    lists = [text.removeprefix("gpu=") for text in varied if text.startswith("gpu=")]
    lists = lists or [text or "" for _, text in spell({"gpu": options.get("gpu") or "h100"})]
    found = set()
    for name in ",".join(lists).split(","):
        answer = ask("gpus", [([], {"gpu": name, "set": options.get("set")})])
        model = result_of(answer, Gpu)
        if model is None:
            raise Error(answer.error)
        found.add(int(model.values["chip.arch"]))
    return found


def architecture_for(options: Mapping[str, Any]) -> int:
    """The oldest, since PTX runs on later GPUs too."""
    return min(architectures_for(options))
