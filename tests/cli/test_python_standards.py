"""Seeded random versions, markers, tags and files, refereed by `packaging` and by pip."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import pytest
from packaging import _manylinux, tags
from packaging.markers import Marker, UndefinedComparison
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version
from pip._internal.req.constructors import install_req_from_parsed_requirement
from pip._internal.req.req_file import parse_requirements
from support import ROOT

COMPARISONS = ["==", "!=", "<", "<=", ">", ">=", "~=", "==="]


def ours(questions: list[list[Any]]) -> list[Any]:
    text = "".join(json.dumps(it) + "\n" for it in questions)
    result = subprocess.run(
        ROOT / "build/tests/standards_answers",
        input=text,
        text=True,
        capture_output=True,
        check=True,
    )
    return [json.loads(line) for line in result.stdout.splitlines()]


def agree(questions: list[list[Any]], referee: Callable[..., Any]) -> list[Any]:
    """The referee's refusal is None. Gives its answers."""
    expected = []
    for question in questions:
        try:
            expected.append(referee(*question[1:]))
        except (ValueError, UndefinedComparison):
            expected.append(None)
    rows = zip(questions, ours(questions), expected, strict=True)
    assert [row for row in rows if row[1] != row[2]][:5] == []
    return expected


def sometimes(rng: Random, chance: float, *choices: str) -> str:
    return rng.choice(choices) if rng.random() < chance else ""


def version(rng: Random) -> str:
    """From few numbers, so that near misses are common."""
    return (
        sometimes(rng, 0.04, "v", "1!", "0!")
        + ".".join(rng.choice(["0", "1", "1", "2", "01"]) for _ in range(rng.randint(1, 3)))
        + sometimes(rng, 0.25, "a1", "b0", "rc1", ".RC2", "-alpha.1", "c", "_pre1")
        + sometimes(rng, 0.2, ".post1", "-1", "post", ".rev2", ".post0")
        + sometimes(rng, 0.2, ".dev0", "dev", "-dev1")
        + sometimes(rng, 0.15, "+cu118", "+CPU", "+cu118.1", "+1", "+01", "+a-2")
        + sometimes(rng, 0.02, ".", "x", "+", "..1")
    )


def conditions(rng: Random) -> str:
    return rng.choice([",", " , "]).join(
        rng.choice(COMPARISONS)
        + sometimes(rng, 0.1, " ")
        + version(rng)
        + sometimes(rng, 0.1, ".*")
        for _ in range(rng.choice([1, 1, 1, 2, 3]))
    )


WORDS = {
    "python_version": ["3.9", "3.10", "3.11", "3", "2.7", "3.1"],
    "python_full_version": ["3.9.18", "3.10.0", "3.11.2", "3.11"],
    "sys_platform": ["linux", "win32", "darwin", "linux2"],
    "platform_machine": ["x86_64", "AMD64", "arm64", "x86-64"],
    "platform_system": ["Linux", "linux", "Windows"],
    "os_name": ["posix", "nt"],
    "extra": ["", "and-cuda", "And_Cuda"],
}


def marker(rng: Random, depth: int = 0) -> str:
    if depth < 3 and rng.random() < 0.35:
        both = f"{marker(rng, depth + 1)} {rng.choice(['and', 'or'])} {marker(rng, depth + 1)}"
        return f"({both})" if rng.random() < 0.5 else both
    name = rng.choice(list(WORDS))
    comparison = rng.choice([*COMPARISONS[:6], "in", "not in"])
    value = rng.choice(WORDS[name])
    if "version" in name and comparison in ("==", "!="):
        value += sometimes(rng, 0.3, ".*")
    if "in" in comparison:
        value += sometimes(rng, 0.5, " " + rng.choice(WORDS[name]))
    quote = rng.choice("'\"")
    sides = [name.replace("sys_", rng.choice(["sys_", "sys."])), quote + value + quote]
    space = " " if "in" in comparison else rng.choice(["", " "])
    return f"{space}{comparison}{space}".join(sides[:: rng.choice([1, 1, -1])])


def requirement(rng: Random) -> str:
    return (
        rng.choice(["torch", "Foo_Bar", "a.b--c", "x9"])
        + sometimes(rng, 0.3, "[cuda12]", " [A_b, c]", "[]")
        + sometimes(
            rng, 0.8, conditions(rng), f" ({conditions(rng)})", " @ https://x.invalid/y.zip "
        )
        + sometimes(rng, 0.3, ";" + marker(rng), " ; " + marker(rng))
    )


def test_versions_are_spelt_and_ordered_alike() -> None:
    rng = Random(1)
    answers = agree(
        [["order", version(rng), version(rng)] for _ in range(10000)],
        lambda a, b: [str(Version(a)), Version(a) < Version(b), Version(a) == Version(b)],
    )
    assert None in answers
    assert sum(it[2] for it in answers if it) > 50


def test_conditions_allow_the_same_versions() -> None:
    rng = Random(2)
    answers = agree(
        [["allows", conditions(rng), version(rng)] for _ in range(20000)],
        lambda text, it: SpecifierSet(text).contains(it, prereleases=True),
    )
    assert min(answers.count(it) for it in (True, False, None)) > 1000


def test_conditions_that_some_version_meets_are_never_called_impossible() -> None:
    rng = Random(3)
    pairs = [(conditions(rng), version(rng)) for _ in range(10000)]
    allowed = ours([["allows", *pair] for pair in pairs])
    met = [["any", text] for (text, _), fits in zip(pairs, allowed, strict=True) if fits]
    assert len(met) > 1000
    assert [it for it, answer in zip(met, ours(met), strict=True) if not answer] == []
    assert ours([["any", it] for it in ("<2,>=2", "==1.0,==1.0.post1", "~=1.4,>=2")]) == [False] * 3


def test_markers_hold_alike() -> None:
    rng = Random(4)
    answers = agree(
        [
            ["marker", marker(rng), {name: rng.choice(values) for name, values in WORDS.items()}]
            for _ in range(5000)
        ],
        lambda text, environment: Marker(text).evaluate(environment),
    )
    assert min(answers.count(it) for it in (True, False)) > 1000


def wheel_name(rng: Random) -> str:
    def some(*choices: str) -> str:
        return ".".join(rng.sample(choices, rng.choice([1, 1, 2, 3]))) + sometimes(rng, 0.02, ".")

    return (
        rng.choice(["torch", "Foo_Bar", "a.b"])
        + f"-{version(rng)}"
        + sometimes(rng, 0.2, "-1", "-2b", "-x")
        + f"-{some('py2', 'py3', 'cp39', 'CP312', 'pp310', 'cp27', 'cp313', '39')}"
        + sometimes(rng, 0.97, f"-{some('none', 'abi3', 'cp39', 'cp27mu')}")
        + f"-{some('any', 'manylinux_2_28_x86_64', 'manylinux2014_aarch64', 'win_AMD64')}"
        + rng.choice([".whl"] * 30 + [".zip"])
    )


def test_wheel_names_give_the_same_tags() -> None:
    rng = Random(7)
    names = [wheel_name(rng) for _ in range(4000)]
    answers = ours([["wheel", it] for it in names])
    for text, answer in zip(names, answers, strict=True):
        try:
            name, release, _, its_tags = parse_wheel_filename(text)
        except ValueError:
            assert answer is None, text
            continue
        assert answer, text
        assert (*answer[:2], set(answer[2])) == (name, str(release), set(map(str, its_tags))), text
    assert 1000 < answers.count(None) < 3000


def test_a_python_accepts_the_same_tags_in_the_same_order(monkeypatch: pytest.MonkeyPatch) -> None:
    def accepted(platform: str, python: str, glibc: str) -> list[str]:
        """`packaging` answers for the Python that runs it, so it is told of another."""
        windows = platform.startswith("win")
        build = {"Py_DEBUG": 0, "Py_UNICODE_SIZE": 2 if windows else 4}
        monkeypatch.setattr(tags, "_get_config_var", lambda name, *_: build.get(name))
        monkeypatch.setattr(tags.sysconfig, "get_platform", lambda: platform)
        monkeypatch.setattr(_manylinux, "_get_glibc_version", lambda: Version(glibc).release)
        platforms = [platform] if windows else list(tags._linux_platforms(is_32bit=False))
        release, own = Version(python).release, "cp" + python.replace(".", "")
        return [
            *map(str, tags.cpython_tags(release, None, platforms)),
            *map(str, tags.compatible_tags(release, own, platforms)),
        ]

    rng = Random(8)
    platforms = ["linux_x86_64", "linux_aarch64", "win_amd64", "win_arm64"]
    pythons = ["2.7", *(f"3.{it}" for it in range(1, 17))]
    agree(
        [
            ["tags", rng.choice(platforms), rng.choice(pythons), f"2.{rng.randint(3, 44)}"]
            for _ in range(200)
        ],
        accepted,
    )


def comparable(name: str, extras: Any, versions: object, condition: object) -> list[Any]:
    return [
        canonicalize_name(name),
        sorted(map(canonicalize_name, extras)),
        SpecifierSet(str(versions)),
        Marker(str(condition)) if condition else None,
    ]


def test_requirements_parse_alike() -> None:
    rng = Random(5)
    texts = [requirement(rng) for _ in range(4000)]
    # To `packaging`, a comma after === is part of the version until it is split again.
    texts = [it for it in texts if "===" not in it]
    for text, answer in zip(texts, ours([["requirement", it] for it in texts]), strict=True):
        try:
            parsed = Requirement(text)
        except ValueError:
            assert answer is None, text
            continue
        assert answer, text
        assert comparable(
            answer["name"], answer["extras"], answer["versions"], answer["marker"]
        ) == comparable(parsed.name, parsed.extras, parsed.specifier, parsed.marker), text


STATEMENTS = [
    "tensorflow==2.15.0",
    "Foo_Bar [a,b] >= 1.0, != 1.5.*",
    "numpy~=1.26 ; python_version < '3.12' and sys_platform != \"win32\"",
    "torch==2.1.0+cu118 -f https://x.invalid/torch_stable.html",
    "jax===0.4.30 --hash=sha256:00ff --hash sha512:ab",
    "keras==${KERAS}",
    "a @ https://x.invalid/a.zip#sha1=00 ; os_name == 'posix'",
    "https://x.invalid/torch-2.1.0%2Bcu118-cp311-cp311-linux_x86_64.whl",
    "./wheels/b_c-1.0rc1-py3-none-any.whl[d] ; os_name == 'nt'",
    "git+https://x.invalid/e.git@main#egg=e",
    "--extra-index-url https://x.invalid/simple --pre",
    "--index=https://x.invalid/'a b'",
    "--prefer-binary",
    "# tensorflow==1.0 \\",
    "",
]


def write_file(rng: Random, path: Path, depth: int = 0, constraints: bool = False) -> None:
    lines = []
    for number in range(rng.randint(1, 6)):
        line = rng.choice([it for it in STATEMENTS if not constraints or "[" not in it])
        if depth < 2 and rng.random() < 0.2:
            option = rng.choice(["-r ", "-r", "--requirement=", "-c ", "--constr "])
            nested = f"{path.stem}{number}/in.txt"
            write_file(rng, path.parent / nested, depth + 1, "-c" in option)
            line = option + nested
        elif not constraints and rng.random() < 0.05:
            line = "-e git+https://x.invalid/f.git#egg=f"
        if line and not line.startswith("#") and rng.random() < 0.4:
            cut = rng.randrange(len(line))
            line = f"{line[:cut]}\\\n{line[cut:]}"
        lines.append(
            sometimes(rng, 0.2, "  ", "\t") + line + sometimes(rng, 0.3, " ", "  # é -r x")
        )
    text = "\n".join(lines) + sometimes(rng, 0.7, "\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    mark, encoding = rng.choice([("", "utf-8"), *(("\ufeff", it) for it in ("utf-8", "utf-16-le"))])
    path.write_bytes((mark + text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))).encode(encoding))


def as_pip_reads(path: Path) -> list[list[Any]]:
    lines = []
    for parsed in parse_requirements(str(path), session=None):
        it = install_req_from_parsed_requirement(parsed)
        file, number = parsed.comes_from[3:-1].split(" (line ")
        lines.append(
            [
                *comparable(it.name, it.extras, it.specifier, it.markers),
                *(it.constraint, it.editable, it.has_hash_options, f"{file}, line {number}"),
            ]
        )
    return lines


def test_files_are_read_as_pip_reads_them(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("KERAS", "3.0.5")
    rng = Random(6)
    paths = [tmp_path / f"{number}/top.txt" for number in range(200)]
    for path in paths:
        write_file(rng, path)
    for path, answer in zip(paths, ours([["file", str(it)] for it in paths]), strict=True):
        assert "error" not in answer, answer
        expected = as_pip_reads(path)
        assert [
            [
                *comparable(it["name"], it["extras"], it["versions"], it["marker"]),
                *(it["constraint"], it["editable"], it["hashed"], it["place"]),
            ]
            for it in answer["lines"]
        ] == expected
        # The plain copy says the same, and keeps a variable's value to itself.
        path.write_text(answer["plain"])
        assert [it[:-1] for it in as_pip_reads(path)] == [it[:-1] for it in expected if not it[4]]
        assert "3.0.5" not in answer["plain"]
