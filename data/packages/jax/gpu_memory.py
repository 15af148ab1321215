"""How much GPU memory JAX has taken, for src/verify/script_watcher.py."""

import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

MODULE = "jax"


def peak(_jax, _ending):
    # type: (Any, bool) -> int | None
    bridge = sys.modules.get("jax._src.xla_bridge") or sys.modules["jax._src.lib.xla_bridge"]
    if bridge._backend_lock.locked():
        return 0
    clients = [it for it in list(bridge._backends.values()) if it.platform in ("gpu", "cuda")]
    devices = [device for client in clients for device in client.local_devices()]
    return sum(it.memory_stats()["peak_bytes_in_use"] for it in devices) if devices else None
