"""ONNX Runtime's execution providers, as a choice between Plait's CPU and GPU pipelines."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from plait._core import Error, Model

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions: TypeAlias = Sequence[Mapping[Any, Any]]
Wishes: TypeAlias = dict[str, dict[str, str]]


@functools.cache
def _has_gpu() -> bool:
    try:
        Model.try_pipeline("gpu")
    except Error:
        return False
    return True


def get_all_providers() -> list[str]:
    """The providers that Plait can stand in for, given the hardware."""
    return [CUDA, CPU]


def get_available_providers() -> list[str]:
    """Those that work on this machine, the fastest first."""
    return [CUDA, CPU] if _has_gpu() else [CPU]


def get_device() -> str:
    """Either "GPU", if one works, or "CPU"."""
    return "GPU" if _has_gpu() else "CPU"


def preload_dlls(*choices: object, **named_choices: object) -> None:
    """Does nothing: the GPU's libraries are opened when a model first needs them."""


def wishes_of(providers: Providers | None, options: ProviderOptions | None) -> Wishes:
    """Each provider's options, in the order of preference."""
    if providers is None:
        return {}
    if isinstance(providers, str) or not isinstance(providers, Sequence):
        raise ValueError(f"providers must be a list, not {providers!r}")
    if options is not None and len(options) != len(providers):
        raise ValueError("providers and provider_options must have the same length")
    wishes: Wishes = {}
    for given in providers if options is None else zip(providers, options, strict=True):
        match (given, {}) if isinstance(given, str) else given:
            case (str() as name, Mapping() as own):
                wishes.setdefault(name, {str(key): str(value) for key, value in own.items()})
            case _:
                raise ValueError(f"a provider is a name or a (name, options) pair, not {given!r}")
    return wishes


def before_cpu(wishes: Wishes) -> list[str]:
    """The providers that are preferred to the CPU, which takes every model."""
    names = [*wishes, CPU]
    return names[: names.index(CPU)]


def cuda_settings(options: Mapping[str, str]) -> dict[str, object]:
    """The other options tune ONNX Runtime's allocator and its use of cuDNN."""
    settings: dict[str, object] = {}
    if "device_id" in options:
        settings["cuda.device"] = options["device_id"]
    if "use_tf32" in options:
        settings["cublas.tf32"] = options["use_tf32"] in ("1", "True")
    return settings
