"""A made-up package, which `check` knows through a profile in the folder of facts alone."""

import sys

import pytest
from small_environment import write
from small_torch import install
from support import STANDIN, causes, compile_library, gpuready, nvcc_library, run

PROFILE = """format = 1
title = "Sparkle"
order = 90
source = "Made up."

[layout]
source = "Made up."
distributions = 'sparkle(-cu\\d+)?'
imports = { glitter = "glitter" }
cuda_file = 'version\\.py'
cuda_pattern = 'cuda = "([\\d.]+)'

[[layout.opens]]
cuda = "==12.*"
libraries = ["libcufft.so.99"]

[[layout.searches]]
before = ["{import_path}/early"]
after = ["{SPARKLE_HOME}/lib"]
mistakes = { "libcufft.so.99" = "libcufft.so.100" }
"""


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    path = tmp_path_factory.mktemp("built") / "kernels.so"
    return nvcc_library(path, ["arch=compute_80,code=sm_80"]).read_bytes()


@pytest.fixture
def site(tmp_path, kernels):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env", check=True)
    site = next(tmp_path.glob("env/lib/python*/site-packages"))
    files = {"__init__.py": b"", "version.py": b'cuda = "12.4"', "kernels.so": kernels}
    files = {f"sparkle/{name}": content for name, content in files.items()}
    install(site, "sparkle_cu12", "2.0", files, requires="glitter")
    write(site / "glitter.py")
    compile_library(site / "early/libcufft.so.99", "int present;")
    write(tmp_path / "facts/packages/sparkle/profile.toml", PROFILE)
    return site


def check(site, *options, gpu="RTX 3090", **variables):
    facts = site.parents[3] / "facts"
    return gpuready("check", site.parents[2], "--facts", facts, "--gpu", gpu, *options, **variables)


def cufft(answer):
    return next(it["path"] for it in answer["libraries"] if it["soname"] == "libcufft.so.99")


def test_it_is_judged_by_its_kernels_and_its_cuda(site):
    assert (check(site)["verdict"], check(site, "--all")["packages"]) == ("ready", [])
    assert causes(check(site, gpu="RTX 2060")) == ["gpu-too-old-for-build"]
    old_driver = check(site, "--driver", "470.256")
    assert causes(old_driver) == ["driver-too-old"]
    assert "Sparkle 2.0" in old_driver["findings"][0]["summary"]


def test_its_libraries_are_sought_in_its_own_order(site, tmp_path):
    on_path = compile_library(tmp_path / "path/libcufft.so.99", "int present;")
    late = compile_library(tmp_path / "home/lib/libcufft.so.99", "int present;")
    both = {"LD_LIBRARY_PATH": on_path.parent, "SPARKLE_HOME": tmp_path / "home"}
    assert cufft(check(site, **both)) == str(site / "early/libcufft.so.99")

    write(site / "early/libcufft.so.100")
    assert cufft(check(site, **both)) == str(on_path)
    assert cufft(check(site, SPARKLE_HOME=tmp_path / "home")) == str(late)
    missing = check(site)
    assert (missing["verdict"], causes(missing)) == ("broken", ["library-missing"])


@pytest.mark.parametrize(
    ("gone", "cause"),
    [
        ("glitter.py", "package-missing"),
        ("sparkle/version.py", "framework-unreadable"),
        ("sparkle/kernels.so", "library-damaged"),
    ],
)
def test_a_missing_file_is_noticed(site, gone, cause):
    (site / gone).unlink()
    assert cause in causes(check(site))


def test_a_bad_pattern_names_its_profile(site, tmp_path):
    write(tmp_path / "facts/packages/sparkle/profile.toml", PROFILE.replace("+)?'", "+?'"))
    answer = check(site)
    assert answer["exit"] == 2
    assert "sparkle/profile.toml" in str(answer)
    assert "is not a regular expression" in str(answer)


@pytest.mark.parametrize("options", [[], ["--cpu"]])
def test_it_is_not_verified_and_no_python_is_taken_from_its_folder(site, tmp_path, options):
    write(tmp_path / "facts/packages/sparkle/workload.py", f"open('{tmp_path}/ran', 'w')")
    argv = ["--python", site.parents[2], "--facts", tmp_path / "facts", *options]
    answer = gpuready("verify", *argv, LD_LIBRARY_PATH=STANDIN, STANDIN_KERNEL="right")
    assert (answer["passed"], answer["exit"], causes(answer)) == (False, 3, ["verification-failed"])
    assert "Sparkle is not verified" in answer["findings"][0]["summary"]
    assert [it["name"] for it in answer["skipped"]] == ["workload"]
    assert not (tmp_path / "ran").exists()


def test_its_nvrtc_must_know_the_gpu(site, tmp_path):
    profile = PROFILE.replace('["libcufft.so.99"]', '["libnvrtc.so.11.2"]')
    profile += '[runtime]\nsource = "Made up."\ncompiles_with_nvrtc = true\n'
    write(tmp_path / "facts/packages/sparkle/profile.toml", profile)
    nvcc_library(site / "sparkle/kernels.so", [f"arch=compute_{n},code=sm_{n}" for n in (80, 90)])
    soname = "-Wl,-soname,libnvrtc.so.11.2"
    real = compile_library(site / "early/libnvrtc.so.11.2.152", "int present;", soname)
    (site / "early/libnvrtc.so.11.2").symlink_to(real)
    assert causes(check(site)) == ["library-missing"]

    compile_library(site / "early/libnvrtc-builtins.so.11.2", "int present;")
    assert causes(check(site, gpu="RTX 4090")) == []
    assert causes(check(site, gpu="H100")) == ["gpu-too-new-for-build"]


def test_a_library_that_another_package_loads_is_only_a_warning(site, tmp_path, kernels):
    files = {"__init__.py": b"", "version.py": b'cuda = "12.4"', "kernels.so": kernels}
    install(site, "shine", "1.0", {f"shine/{name}": content for name, content in files.items()})
    profile = PROFILE.replace("parkle", "hine").split("[[layout.searches]]")[0]
    write(tmp_path / "facts/packages/shine/profile.toml", profile)
    assert causes(check(site), "error") == ["library-missing"]

    profile += '[runtime]\nsource = "Made up."\nborrows_libraries = true\n'
    write(tmp_path / "facts/packages/shine/profile.toml", profile)
    answer = check(site)
    assert (answer["verdict"], causes(answer)) == ("degraded", ["library-missing"])
    assert "once Sparkle has loaded it" in answer["findings"][0]["summary"]


def test_a_copy_that_it_does_not_find_is_put_on_the_path(site):
    folder = site / "nvidia/cufft/lib"
    folder.mkdir(parents=True)
    (site / "early/libcufft.so.99").rename(folder / "libcufft.so.99")
    (finding,) = check(site)["findings"]
    assert finding["fix"] == [f"$ export LD_LIBRARY_PATH={folder}"]
    assert check(site, LD_LIBRARY_PATH=folder)["verdict"] == "ready"
