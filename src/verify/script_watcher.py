"""Runs as `sitecustomize` in each Python that the user's script starts, from 2.7 on.

It notes in the file `notes` beside it whether the process computed on a GPU, and which files it
read that an earlier run had left. It only asks questions, and loads no part of CUDA itself.

No kernel runs without a context, and listing GPUs opens none. But some packages open one to
say that a GPU exists, so for those the evidence is memory that its allocator handed out.
"""

import atexit
import ctypes
import os
import sys
import time

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

HERE = os.path.dirname(os.path.abspath(__file__))
PAUSE = 0.02  # seconds between looks, for a process that is killed or closes its context
RTLD_NOLOAD = 4
SIGTERM = 15


def note(line):
    # type: (str) -> None
    descriptor = os.open(os.path.join(HERE, "notes"), os.O_WRONLY | os.O_APPEND)
    os.write(descriptor, (line + "\n").encode("utf-8", "replace"))
    os.close(descriptor)


def loaded_driver():
    # type: () -> Any
    """As a PyDLL it keeps the interpreter's lock, so no fork falls inside one of our calls."""
    if os.name == "nt":
        kernel = getattr(ctypes, "WinDLL")("kernel32")  # noqa: B009
        return ctypes.PyDLL("nvcuda.dll") if kernel.GetModuleHandleA(b"nvcuda.dll") else None
    try:
        return ctypes.PyDLL("libcuda.so.1", RTLD_NOLOAD)
    except OSError:
        return None


def has_context(driver):
    # type: (Any) -> bool
    """Before cuInit, each of these calls only returns an error."""
    context, count, device = ctypes.c_void_p(), ctypes.c_int(), ctypes.c_int()
    flags, active = ctypes.c_uint(), ctypes.c_int()
    if driver.cuDeviceGetCount(ctypes.byref(count)) != 0:
        return False
    for ordinal in range(count.value):
        if driver.cuDeviceGet(ctypes.byref(device), ordinal) == 0:
            driver.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(active))
        if active.value:
            return True
    driver.cuCtxGetCurrent(ctypes.byref(context))
    return count.value > 0 and bool(context.value)


def read_gauges():
    # type: () -> dict[str, dict[str, Any]]
    """What each package's gpu_memory.py defines: its `MODULE`, and `peak(module, ending)`.

    That gives more than 0 if the package took GPU memory, or None if it opened no context. Before
    the end it must not start the package, which would fix settings that the script may make.
    """
    gauges = {}  # type: dict[str, dict[str, Any]]
    for name in sorted(os.listdir(HERE)):
        package, ending = os.path.splitext(name)
        if ending == ".gauge":
            with open(os.path.join(HERE, name), "rb") as file:
                exec(compile(file.read(), file.name, "exec"), gauges.setdefault(package, {}))
    return gauges


class Watcher(object):
    def __init__(self):
        # type: () -> None
        self.gauges = read_gauges()
        self.driver = None  # type: Any
        self.opened = False
        self.done = False

    def look(self, ending):
        # type: (bool) -> None
        if self.done:
            return
        self.driver = self.driver or loaded_driver()
        if not self.opened and self.driver and has_context(self.driver):
            self.opened = True
            note("opened")
        if not self.opened:
            return
        peaks = []
        for name, gauge in self.gauges.items():
            module = sys.modules.get(gauge["MODULE"])
            try:
                peaks.append(None if module is None else gauge["peak"](module, ending))
            except Exception:  # it is still being imported, or keeps no such count
                peaks.append(0)
                if ending:
                    note("silent " + name)
        if any(peaks) or all(it is None for it in peaks):
            note("used")
            self.done = True

    def try_to_look(self, ending=True):
        # type: (bool) -> None
        try:  # noqa: SIM105
            self.look(ending)
        except Exception:  # the script must not fail for us, and without a note nothing passes
            pass
        self.done = self.done or ending

    def keep_looking(self, sleep=time.sleep, pause=PAUSE):
        # type: (Callable[[float], None], float) -> None
        while not self.done:
            sleep(pause)
            self.try_to_look(False)

    def start(self):
        # type: () -> None
        """Not through `threading`, which gevent wants to be the first to import."""
        thread = __import__("_thread" if sys.version_info[0] > 2 else "thread")
        thread.start_new_thread(self.keep_looking, ())


def watch_gpu():
    # type: () -> None
    watcher = Watcher()
    plain_exit, plain_kill, plain_register = os._exit, os.kill, atexit.register
    plain_fork = getattr(os, "fork", None)  # type: Any

    def leave(status):
        # type: (int) -> None
        watcher.try_to_look()
        plain_exit(status)

    def kill(process, number, sleep=time.sleep):
        # type: (int, int, Callable[[float], None]) -> None
        """A pool kills its workers as soon as they have answered, so they get time to look."""
        if number == SIGTERM:
            sleep(5 * PAUSE)
        plain_kill(process, number)

    def register(*arguments, **named):
        # type: (*Any, **Any) -> Any
        """The last one runs first, and ours must run before a library closes its context."""
        function = plain_register(*arguments, **named)
        plain_register(watcher.try_to_look)
        return function

    def fork():
        # type: () -> Any
        watcher.try_to_look(False)
        child = plain_fork()
        if child == 0 and watcher.opened:  # CUDA does not survive a fork
            watcher.done = True
        elif child == 0:
            watcher.start()
        return child

    plain_register(watcher.try_to_look)
    vars(os).update({"fork": fork} if plain_fork else {}, _exit=leave, kill=kill)
    vars(atexit).update(register=register)
    watcher.start()


def watch_reading():
    # type: () -> None
    """Finds a checkpoint that an earlier run left where nothing puts files back."""
    first, this = [os.stat(os.path.join(HERE, it)).st_mtime for it in ("first-run", "this-run")]

    def hear(event, arguments):
        # type: (str, tuple[Any, ...]) -> None
        if event != "open" or isinstance(arguments[0], int):
            return
        try:
            path = os.path.abspath(os.fsdecode(arguments[0]))
            reads = not arguments[2] & (os.O_WRONLY | os.O_TRUNC)
            if reads and not path.startswith((HERE, "/proc/", "/sys/")) and os.path.isfile(path):
                status = os.stat(path)
                if status.st_size > 0 and first < status.st_mtime <= this:
                    note("resumed " + path)
        except (OSError, TypeError, ValueError):
            pass

    sys.addaudithook(hear)


def run_the_real_sitecustomize():
    # type: () -> None
    sys.path[:] = [it for it in sys.path if os.path.abspath(it) != HERE]
    ours = sys.modules.pop("sitecustomize")
    sys.modules["gpuready_script_watcher"] = ours  # Python 2 empties a module that is dropped
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = ours


note("watching")
watch_gpu()
if hasattr(sys, "addaudithook") and os.path.exists(os.path.join(HERE, "this-run")):
    watch_reading()
run_the_real_sitecustomize()
