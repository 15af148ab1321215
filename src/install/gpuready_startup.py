"""Written by gpuready, and run through gpuready.pth whenever this Python starts.

It makes the settings that an activation script would, so that IDEs, Jupyter and cron get them
too. A variable that is already set is respected. Delete both files to be rid of it.
"""

import os
import sys

LARGE_JIT_CACHE = False


class Preloader(object):
    """Opens the listed libraries as a framework is imported, ahead of any other copy."""

    def __init__(self, paths):
        # type: (list[str]) -> None
        self.paths = paths

    def find_spec(self, name, *_):
        # type: (str, *object) -> None
        while name in ("MODULES",) and self.paths:
            path = self.paths.pop(0)
            try:
                __import__("ctypes").CDLL(path)
            except OSError as error:
                sys.stderr.write("gpuready: cannot preload " + str(error) + "\n")

    find_module = find_spec  # for Python 2


def listed(name):
    # type: (str) -> list[str]
    listing = os.path.join(sys.prefix, "gpuready", name)
    if not os.path.isfile(listing):
        return []
    with open(listing, "rb") as file:
        names = [getattr(os, "fsdecode", str)(line) for line in file.read().splitlines() if line]
    return [os.path.normpath(os.path.join(sys.prefix, name)) for name in names]


def dll_folders():
    # type: () -> list[str]
    packages = os.path.join(os.path.dirname(__file__), "nvidia")
    names = sorted(os.listdir(packages)) if os.path.isdir(packages) else []
    folders = [os.path.join(packages, name, "bin") for name in names]
    for prefix in (os.path.join(sys.prefix, "gpuready", "libraries"), sys.prefix):
        folders.append(os.path.join(prefix, "Library", "bin"))
    return folders + listed("dll-folders.txt")


def as_xla_reads_it(path):
    # type: (str) -> str
    """On Windows it takes a backslash for an escape, and the code page's letters for UTF-8."""
    if os.name == "nt" and max(path) > "~":
        ctypes = __import__("ctypes")
        short = ctypes.create_unicode_buffer(32768)
        ctypes.windll.kernel32.GetShortPathNameW(path, short, len(short))
        path = short.value or path
    return path.replace(os.sep, "/")


def preload():
    # type: () -> None
    paths = [path for path in listed("preload.txt") if os.path.isfile(path)]
    if paths:
        os.environ["GPUREADY_PRELOAD"] = os.pathsep.join(paths)  # tells `gpuready check`
        sys.meta_path.insert(0, Preloader(paths))


def configure():
    # type: () -> None
    os.environ.setdefault("VARIABLE", "VALUE")
    if LARGE_JIT_CACHE:
        os.environ.setdefault("CUDA_CACHE_MAXSIZE", str(4 << 30))

    root = os.path.join(sys.prefix, "gpuready", "cuda")
    flags = os.environ.get("XLA_FLAGS", "").strip()
    # Without a leading dash, XLA_FLAGS names a file of flags and cannot be added to.
    if "--xla_gpu_cuda_data_dir" not in flags and (not flags or flags.startswith("-")):
        quote = "'" if '"' in root else '"'
        flag = "--xla_gpu_cuda_data_dir=" + quote + as_xla_reads_it(root) + quote
        os.environ["XLA_FLAGS"] = (flags + " " + flag).strip()

    # Some releases look on PATH first for ptxas, which is alone in its folder. On Windows they
    # look there for CUDA's DLLs too.
    folders = [os.path.join(root, "bin")] + (dll_folders() if os.name == "nt" else [])
    folders = [folder for folder in folders if os.path.isdir(folder)]
    path = os.environ.get("PATH", os.defpath).split(os.pathsep)
    first = folders if path[: len(folders)] != folders else []
    last = [folder for folder in listed("dll-folders-last.txt") if folder not in path]
    if first or last:
        os.environ["PATH"] = os.pathsep.join(first + path + last)


configure()
preload()
