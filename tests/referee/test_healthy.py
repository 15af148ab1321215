"""What `setup` makes works, and `check` raises no alarm on it."""

import os
from pathlib import Path

import pytest
from refereeing import assert_healthy, conda_part
from support import (
    CUDA,
    GPUREADY,
    STANDIN,
    as_cuobjdump_names_them,
    causes,
    compile_library,
    cuobjdump_counts,
    gpuready,
    run,
)


def test_the_current_release(current):
    assert current.setup["check"]["verdict"] == "ready"
    ruling = assert_healthy(current)
    assert ruling.check["python"]["kind"] == "uv"
    assert {"libcudnn_ops.so.9", "libcudnn_cnn.so.9", "libnvJitLink.so.12"} <= set(ruling.picks)


@pytest.mark.parametrize("megabytes", [500, 800, 1100])
def test_a_limit_on_addresses_changes_no_answer(current, megabytes):
    """As on a cluster's login node. The threads race for the room, so it is tried many times."""
    settings = {"LD_LIBRARY_PATH": STANDIN} | current.driver
    check = [GPUREADY, "check", "--json", "--python", current.python]
    free = run(*check, check=True, **settings)
    for _ in range(10):
        limited = run("prlimit", f"--as={megabytes << 20}", *check, **settings)
        assert (limited.stderr, limited.stdout) == ("", free.stdout)


@pytest.mark.full
def test_tensorflow_2_1_beside_a_cuda_10_2(old):
    # No package offers a ptxas that driver 440 can use.
    assert_healthy(old, allowed=["ptxas-missing"])
    old.put_first_on_library_path(conda_part("cuda-10.2", "cudatoolkit=10.2") / "lib")
    assert_healthy(old, allowed=["ptxas-missing"])


def test_a_later_gpu_and_an_earlier_driver_of_the_same_majors(current):
    current.settings = {
        "STANDIN_GPUS": "NVIDIA GeForce RTX 4090|8.9|128|24564",
        "STANDIN_CUDA": 12020,
        "STANDIN_DRIVER": "535.183.01",
    }
    current.settings["PATH"] = f"{CUDA}/bin:/usr/bin:/bin"  # a ptxas too new for that driver
    check = current.referee().check
    assert (check["verdict"], check["findings"], check["gpus"][0]["code"]) == (
        "ready",
        [],
        "native",
    )


def test_one_of_two_gpus_chosen(current):
    current.settings = {
        "STANDIN_GPUS": "GTX 760|3.0|6|2048;RTX 3090|8.6|82|24576",
        "CUDA_VISIBLE_DEVICES": 1,
    }
    check = current.referee().check
    assert (check["verdict"], [gpu["listed"] for gpu in check["gpus"]]) == ("ready", [False, True])


def test_a_library_for_another_processor_is_passed_over(current, tmp_path):
    foreign = compile_library(tmp_path / current.library("libcufft").name, "")
    content = bytearray(foreign.read_bytes())
    content[18] = 183  # EM_AARCH64
    foreign.write_bytes(content)
    current.put_first_on_library_path(tmp_path)
    assert current.referee().check["findings"] == []


def test_the_same_packages_under_the_system_python(current):
    current.settings = {"PYTHONPATH": current.site, "CUDA_HOME": current.site / "nvidia/cuda_nvcc"}
    check = current.referee(python="/usr/bin/python3").check
    assert (check["python"]["kind"], check["verdict"]) == ("system", "ready")


def test_judged_for_a_gpu_that_is_elsewhere(current):
    check = gpuready("check", "--python", current.prefix, "--gpu", "A100")
    assert (check["verdict"], check["exit"]) == ("ready", 0)


def test_dist_info_folders_left_behind(current):
    stale = [current.site / f"{name}.dist-info" for name in ("tensorflow-2.15.0", "numpy-1.26.4")]
    for folder in stale:
        folder.mkdir()
    try:
        assert current.referee().check["findings"] == []
    finally:
        for folder in stale:
            folder.rmdir()


def test_a_slim_image_without_headers(current):
    current.remove(current.site / "tensorflow/include")
    assert current.referee().check["findings"] == []


@pytest.mark.parametrize("source", ["data dir", "PATH", "CUDA_HOME", "defaults"])
def test_ptxas_and_libdevice_are_the_ones_tensorflow_finds(current, source):
    data_dir = current.prefix / "gpuready/cuda"
    if source != "data dir":
        current.remove(current.site / "gpuready.pth")
        data_dir = "./cuda_sdk_lib"
        current.settings = {"PATH": {"PATH": f"{CUDA}/bin"}, "CUDA_HOME": {"CUDA_HOME": CUDA}}.get(
            source, {}
        )
    ruling = current.referee(f"xla={data_dir}")
    assert source != "data dir" or str(data_dir) in ruling.tensorflow["xla_flags"]
    assert ruling.check["ptxas"]["path"] == os.path.normpath(ruling.tensorflow["ptxas"])
    assert ruling.check["libdevice"] == os.path.normpath(ruling.tensorflow["libdevice"])
    assert causes(ruling.check) == []


def test_a_saved_machine_is_judged_as_the_machine_was(current, tmp_path):
    current.remove(current.library("libcufft"))
    here = {"LD_LIBRARY_PATH": STANDIN}
    saved = tmp_path / "machine.json"
    saved.write_text(run(GPUREADY, "probe", "--json", "--python", current.python, **here).stdout)
    live = gpuready("check", "--python", current.python, **here)
    assert gpuready("check", "--machine", saved) == live
    assert causes(live) == ["library-missing"]


@pytest.mark.parametrize("name", ["tensorflow", "cudnn", "cublas"])
def test_inspect_agrees_with_cuobjdump(current, name):
    """Today's cuobjdump refuses files with Kepler code, so the old environment cannot serve."""
    if name == "tensorflow":
        package = current.setup["check"]["framework"]["path"]
        binaries = [
            *Path(package).glob("libtensorflow_*.so.2"),
            Path(package, "python/_pywrap_tensorflow_internal.so"),
        ]
    else:
        binaries = current.library(f"lib{name}").parent.glob(f"lib{name}*.so.*[0-9]")
    compared = 0
    for found in gpuready("inspect", *{path.resolve() for path in binaries})["files"]:
        if ".nv_fatbin" in found["sections"]:
            kernels = found["sections"][".nv_fatbin"]["kernels"]
            assert as_cuobjdump_names_them(kernels) == cuobjdump_counts(found["path"]), found[
                "path"
            ]
            compared += sum(kernels.values())
    assert compared > 500


def test_inspect_finds_the_generated_kernels_that_cuobjdump_does_not(current):
    (found,) = gpuready("inspect", current.site / "tensorflow/libtensorflow_cc.so.2")["files"]
    assert found["sections"][".rodata"]["fatbins"] > found["sections"][".nv_fatbin"]["fatbins"]
