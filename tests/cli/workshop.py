"""A machine whose build tools only record their calls, and a server for what it downloads."""

import hashlib
import io
import json
import re
import tarfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from standin.build_tools import launcher, write
from support import ROOT, gpuready

ICU_SUM = "e15ffd84606323cbad5515bf9ecdf8061cc3bf80fb883b9e6aa162e485aa9761"


def tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo("top/" + name)
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


class Workshop:
    def __init__(self, folder):
        self.folder = folder
        self.work, self.served, self.facts = (folder / it for it in ("work", "served", "facts"))
        self.work.mkdir()
        self.requests = []
        self.outcomes({})
        for name in ("micromamba", "apt-get", "sudo"):
            write(folder / "bin" / name, launcher(folder, name))
        self.options = {"cwd": self.work, "PATH": f"{folder}/bin:/usr/bin:/bin", "no_proxy": "*"}

    @contextmanager
    def serving(self):
        """Meanwhile the facts name this server in place of every other, and ask for no room."""
        requests = self.requests

        class Handler(SimpleHTTPRequestHandler):
            def log_request(self, *_):
                requests.append(self.path.rsplit("/", 1)[-1])

            def log_error(self, *_):
                pass

        handler = partial(Handler, directory=self.served)
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            self.address = f"http://127.0.0.1:{server.server_port}/"
            for name in (
                "packages/tensorflow/build-downloads.toml",
                "packages/tensorflow/build-methods.toml",
                "cuda-unmeasured.toml",
            ):
                write(self.facts / name, (ROOT / "data" / name).read_text())
            self.change_facts(r'((?:url|bazel|tensorflow) = ")https://', rf"\1{self.address}")
            self.change_facts(r"(least_\w+) = .*", r"\1 = 1")
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            try:
                yield self
            finally:
                server.shutdown()

    def change_facts(self, pattern, replacement):
        for file in self.facts.rglob("*.toml"):
            file.write_text(re.sub(pattern, replacement, file.read_text()))

    def outcomes(self, outcomes):
        write(self.folder / "outcomes.json", json.dumps(outcomes))

    def source(self, version):
        parts = zip(("MAJOR", "MINOR", "PATCH"), version.split("."), strict=True)
        return {
            "configure": launcher(self.folder, "configure"),
            "configure.py": "",
            "WORKSPACE": "bazel_toolchains_repositories()\n",
            "third_party/icu/workspace.bzl": f'sha256 = "{ICU_SUM}",\n',
            "third_party/nccl/build_defs.bzl.tpl": '"-64",\n"--bin2c-path=%s" % bin2c.dirname,\n',
            "tensorflow/core/public/version.h": "".join(
                f"#define TF_{name}_VERSION {number}\n" for name, number in parts
            ),
        }

    def checkout(self, version, files=None):
        for name, text in (self.source(version) | (files or {})).items():
            write(self.folder / "checkout" / name, text)
        return self.folder / "checkout"

    def content_of(self, name):
        version = re.findall(r"\d+(?:\.\d+)+", name)[0]
        if name.startswith("v"):
            return tarball(self.source(version))
        if name.startswith("cudnn"):
            return tarball({"include/cudnn.h": "", "lib64/libcudnn.so.7": ""})
        if name.startswith("TensorRT"):
            return tarball({"include/NvInfer.h": "", f"lib/libnvinfer.so.{version[0]}": ""})
        program = "bazel_installer" if name.endswith(".sh") else "bazel"
        return launcher(self.folder, "runfile" if "cuda" in name else program, version).encode()

    def stock(self, *argv):
        """Serves each file that this plan downloads, and makes its checksum the published one."""
        plan = self.gpuready("plan", "--source", *argv)
        assert "steps" in plan, plan["error"]
        for step in plan["steps"]:
            if step["kind"] == "download":
                assert step["url"].startswith(self.address)
                file = self.served / step["url"].removeprefix(self.address)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(self.content_of(file.name))
                if step.get("sha256"):
                    self.change_facts(step["sha256"], hashlib.sha256(file.read_bytes()).hexdigest())
            elif step["kind"] == "manual" and step.get("path"):
                (self.work / step["path"]).write_bytes(self.content_of(step["path"]))

    def gpuready(self, *argv, **options):
        return gpuready(*argv, "--facts", self.facts, **self.options | options)

    def calls(self, name=None):
        """Without those that only ask for a version."""
        record = self.folder / "calls.jsonl"
        calls = map(json.loads, record.read_text().splitlines() if record.exists() else [])
        asking = {"--version", "version"}
        return [it for it in calls if not asking & set(it["argv"]) and name in (None, it["name"])]
