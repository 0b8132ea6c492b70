"""Autotuned Triton kernels: one configuration a call, each in turn, and no benchmarking.

The autotuner runs all configurations on one output, where each hides what another fails to write.
"""

from __future__ import annotations

from typing import Any, ClassVar

from .swap import Swap


class Tuning:
    """Within `with Tuning()`, calls use the first configuration until `advance` moves on."""

    # Not a context variable: torch runs a backward pass on a GPU in another thread.
    current: ClassVar[Tuning | None] = None

    def __init__(self, position: int = 0) -> None:
        self.position, self.count = position, 1
        self.used: dict[str, Any] = {}  # by the name of the Triton function

    def __enter__(self) -> Tuning:
        self._outer, Tuning.current = Tuning.current, self
        return self

    def __exit__(self, *error: object) -> None:
        Tuning.current = self._outer

    def advance(self) -> bool:
        self.position += 1
        return self.position < self.count

    def describe(self) -> str:
        """A sentence for a failure's message, or nothing if no kernel is autotuned."""
        return "".join(f" Autotune configuration of {n}: {c}." for n, c in self.used.items())


def pinned() -> Swap:
    """A context in which autotuners run the configuration whose turn it is."""
    from triton.compiler.errors import CompileTimeAssertionFailure
    from triton.runtime.autotuner import Autotuner
    from triton.runtime.errors import OutOfResources, PTXASError

    run_tuned = Autotuner.run

    def run(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        configs, tuning = tuner.configs, Tuning.current or Tuning()
        if len(configs) < 2:
            return run_tuned(tuner, *args, **kwargs)
        tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
        candidates = list(tuner.prune_configs(kwargs))
        tuning.count = max(tuning.count, len(candidates))
        start = tuning.position % len(candidates)
        for config in candidates[start:] + candidates[:start]:
            tuning.used[tuner.base_fn.__name__] = _in_words(config)
            try:
                with Swap(tuner, configs=[config]):
                    return run_tuned(tuner, *args, **kwargs)
            except (OutOfResources, CompileTimeAssertionFailure, PTXASError) as error:
                refusal = error  # the autotuner would pass over this one, too
        raise refusal

    run.__wrapped__ = run_tuned  # type: ignore[attr-defined]
    return Swap(Autotuner, run=run)


def unpinned() -> Swap:
    """Inside `pinned`, a context in which autotuners choose for themselves again."""
    from triton.runtime.autotuner import Autotuner

    return Swap(Autotuner, run=getattr(Autotuner.run, "__wrapped__", Autotuner.run))


def _in_words(config: Any) -> str:
    settings = {**config.kwargs, "num_warps": config.num_warps, "num_stages": config.num_stages}
    return ", ".join(f"{name}={value}" for name, value in settings.items())
