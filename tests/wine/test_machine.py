"""gpuready.exe without TensorFlow."""

import zipfile

import nvidia_files
import pytest
from support import causes, gpuready, run
from windows import GPUREADY, STANDIN, real_packages

pytestmark = pytest.mark.full

CARD = r"HKLM\System\CurrentControlSet\Enum\PCI\VEN_10DE&DEV_2204&SUBSYS_147D10DE&REV_A1"


def test_probe_asks_the_driver_and_lists_the_toolkits(windows):
    nvidia_files.toolkit(windows.toolkits, "11.0", 80, "8.0.5")
    machine = windows.gpuready("probe")
    assert (machine["host"]["os"], machine["host"]["os_version"]) == ("windows", "10")
    assert [gpu["compute_capability"] for gpu in machine["gpus"]] == ["8.6"]
    assert (machine["driver"]["version"], machine["driver"]["cuda"]) == ("456.81", "11.1")
    found = machine["toolkits"] + machine["libraries"] + machine["ptxas"]
    assert [it["version"] for it in found] == ["11.0", "8.0.5", "11.0.221"]


@pytest.mark.parametrize(
    ("mode", "cause"),
    [("hang", "driver-hangs"), ("crash", "driver-crashes"), ("999", "driver-init-failed")],
)
def test_a_driver_that_fails(windows, mode, cause):
    machine = windows.gpuready("probe", "--timeout", "5", STANDIN_INIT=mode)
    assert causes(machine) == [cause]
    assert "sudo" not in str(machine["findings"])


def test_without_a_driver_the_card_is_in_the_device_list(windows):
    for name in ("nvcuda.dll", "nvml.dll"):
        (windows.system / name).unlink()
    assert causes(windows.gpuready("probe")) == ["no-gpu"]
    for name, kind, value in [
        ("ClassGUID", "REG_SZ", "{4d36e968-e325-11ce-bfc1-08002be10318}"),
        (
            "HardwareID",
            "REG_MULTI_SZ",
            r"PCI\VEN_10DE&DEV_2204&REV_A1\0PCI\VEN_10DE&DEV_2204&CC_0300",
        ),
    ]:
        windows.run("reg", "add", CARD + r"\0", "/v", name, "/t", kind, "/d", value, "/f")
    try:
        machine = windows.gpuready("probe")
    finally:
        windows.run("reg", "delete", CARD, "/f")
    assert [gpu["name"] for gpu in machine["gpus"]] == ["GeForce RTX 3090"]
    assert causes(machine) == ["driver-not-loaded"]


def test_build_points_to_wsl2(windows):
    answer = windows.gpuready("build", "tensorflow", "--yes")
    assert (answer["exit"], causes(answer)) == (1, ["windows-native-unsupported"])
    wsl = next(it for it in answer["alternatives"] if "wsl --install" in it["summary"])
    assert (
        windows.gpuready(*wsl["command"].split()[1:], "--os", "wsl2", "--driver", "581.15")["route"]
        == "source"
    )
    assert list(windows.home.iterdir()) == []


def test_a_script_for_wsl2_is_written_for_sh(windows, tmp_path):
    machine = ["--gpu", "RTX 3090", "--driver", "581.15", "--os", "wsl2", "--format", "sh"]
    script = tmp_path / "setup.sh"
    script.write_text(windows.gpuready("plan", "tensorflow", *machine)["export"])
    assert run("shellcheck", script).stdout == ""
    assert "'numpy>=2,<2.6'" in script.read_text()


def test_explain_reads_powershells_log_from_a_long_path(windows):
    log = windows.home.joinpath(*["папка " * 15 + "文"] * 3, "log.txt")
    log.parent.mkdir(parents=True)
    line = "Could not locate zlibwapi.dll. Please make sure it is in your library path!\r\n"
    log.write_text(line, "utf-16")
    assert causes(windows.gpuready("explain", log)) == ["library-missing"]


def test_run_passes_on_arguments_output_and_status(windows):
    child = STANDIN / "child.exe"
    result = windows.run(GPUREADY, "run", "--", child, "say", 'a "b"', "Ж")
    assert (result.returncode, result.stdout) == (0, 'say|a "b"|Ж||C:/Мои проекты')
    assert windows.run(GPUREADY, "run", "--", child, "5").returncode == 5
    assert windows.gpuready("run", "--", "no-such-program")["status"] == 127
    assert "0xC0000005" in windows.gpuready("run", "--", child, "crash")["message"]


def test_delay_imports_and_version_resources(windows):
    late = windows.home / "late.a"
    late.with_suffix(".def").write_text("LIBRARY zlibwapi.dll\nEXPORTS\nzip\n")
    run("llvm-dlltool-19", "-mi386:x86-64", "-d", late.with_suffix(".def"), "-l", late, check=True)
    dll = nvidia_files.library(
        windows.home / "cudnn64_8.dll",
        "sm_80 compute_70",
        "int zip(); int use() { return zip(); } void __delayLoadHelper2() {}",
        late,
        *["-m", "i386pep", "--entry=use", "--delayload=zlibwapi.dll"],
        linker="ld.lld-19",  # GNU's leaves that table's address out
        numbers="8,9,5,29",
        description="Some library",
    )
    with zipfile.ZipFile(windows.home / "a.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(dll, dll.name)
    files = (
        windows.gpuready("inspect", "*.DLL", "a.whl")["files"] + gpuready("inspect", dll)["files"]
    )
    expected = (["zlibwapi.dll"], "8.9.5.29", "Some library", {"sm_80": 1, "compute_70": 1})
    keys = ("delay_loaded", "file_version", "description", "kernels")
    assert [tuple(file[key] for key in keys) for file in files] == [expected] * 3
    assert "zlibwapi.dll" not in files[0]["needed"]


def test_nvidias_real_runtime_names_its_version(windows):
    folder = real_packages("3.8", "nvidia-cuda-runtime-cu11==11.8.89") / "nvidia/cuda_runtime/bin"
    files = windows.gpuready("inspect", folder / "*.dll")["files"]
    assert [it["description"] for it in files] == ["NVIDIA CUDA Runtime, Version 11.8.89"] * 2
