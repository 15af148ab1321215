"""How much GPU memory PyTorch has taken, for src/verify/script_watcher.py."""

import os

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

MODULE = "torch"


def peak(torch, _ending):
    # type: (Any, bool) -> int | None
    if not torch.cuda._initialized or os.environ.get("PYTORCH_NO_CUDA_MEMORY_CACHING"):
        return None
    return sum(torch.cuda.max_memory_allocated(it) for it in range(torch.cuda.device_count()))
