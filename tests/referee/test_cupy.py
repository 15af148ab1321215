"""Real CuPy, which gpuready knows through its profile alone."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from refereeing import RTX_3090, work_folder
from support import STANDIN, TOOLS, causes, cuobjdump_counts, gpuready, run

pytestmark = pytest.mark.full

DRIVER = RTX_3090 | {"LD_LIBRARY_PATH": STANDIN}
# As far as it goes with a driver that computes nothing. NVRTC needs no GPU, and really compiles.
USE = """
import cupy
from cupy_backends.cuda.libs import nvrtc, cublas, curand, cusparse, cusolver
from cupy.cuda import cufft
program = nvrtc.createProgram('extern "C" __global__ void f() {}', "f.cu", (), ())
nvrtc.compileProgram(program, ["-arch=sm_86"])
print(open("/proc/self/maps").read())
"""


class Cupy:
    def __init__(self, prefix):
        self.prefix, self.python = prefix, prefix / "bin/python"

    def pip(self, verb, *argv):
        run(TOOLS / "uv", "pip", verb, "--python", self.python, *argv, check=True)

    def check(self, *options, **settings):
        return gpuready("check", self.python, *options, **DRIVER | settings)

    def use(self, **settings):
        return run(self.python, "-c", USE, **DRIVER | settings)

    def assert_works(self, **settings):
        answer, real = self.check(**settings), self.use(**settings)
        assert real.returncode == 0, real.stderr
        assert answer["verdict"] == "ready", json.dumps(answer["findings"], indent=1)
        loaded = set(re.findall(r"(?m) (/.*/lib(?:cu|nv)[^/\n]*)$", real.stdout))
        assert {str(Path(it["path"]).resolve()) for it in answer["libraries"]} == loaded

    def assert_misses(self, soname):
        answer, real = self.check(), self.use()
        assert real.returncode != 0
        assert soname in real.stderr
        assert answer["verdict"] == "broken"
        assert soname in [it["soname"] for it in answer["libraries"] if it["state"] == "missing"]


@contextmanager
def installed(*requirements):
    with work_folder() as folder:
        cupy = Cupy(Path(folder, "env"))
        run(TOOLS / "uv", "venv", cupy.prefix, check=True)
        cupy.pip("install", *requirements)
        yield cupy


@pytest.mark.parametrize(("cuda", "oldest"), [(12, 50), (13, 75)])
def test_with_nvidias_packages(cuda, oldest):
    with installed(f"cupy-cuda{cuda}x[ctk]==14.3.0") as cupy:
        cupy.assert_works()

        (package,) = cupy.prefix.glob("lib/*/site-packages/cupy")
        counts = cuobjdump_counts(next(package.glob("cuda/cub.*.so")))
        assert min(int(it[3:]) for it in counts if it.startswith("sm_")) == oldest
        for gpu, capability in [("Tesla K80", 37), ("GTX 1080 Ti", 61), ("Tesla T4", 75)]:
            found = causes(cupy.check("--gpu", gpu))
            assert ("gpu-too-old-for-build" in found) == (capability < oldest), found

        old_driver = cupy.check("--gpu", "RTX 3090", "--driver", "550.120")
        assert causes(old_driver) == (["driver-too-old"] if cuda == 13 else [])


def test_cuda_13s_cufft_hides_that_of_12():
    with installed("cupy-cuda12x[ctk]==14.3.0") as cupy:
        cupy.pip("install", "nvidia-cufft==12.*")
        cupy.assert_misses("libcufft.so.11")


def test_release_13_finds_only_what_the_loader_does():
    with installed("cupy-cuda12x[ctk]==14.3.0") as cupy:
        cupy.pip("install", "cupy-cuda12x==13.6.0")
        cupy.assert_misses("libcublas.so.12")
        folders = cupy.prefix.glob("lib/*/site-packages/nvidia/*/lib")
        cupy.assert_works(LD_LIBRARY_PATH=":".join(map(str, [STANDIN, *folders])))
