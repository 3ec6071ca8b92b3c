"""Checks the manual: that its relative links lead somewhere, and that its code samples run.

docs/contributing/testing.md says how each kind of sample is run, and what the word after a fence's language means.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

ROOT = Path(__file__).resolve().parent.parent
FENCE = re.compile(r"^(?P<indent> *)```(?P<words>.*)\n(?P<code>(?:.*\n)*?) *```$", re.MULTILINE)
REASONS_NOT_TO_RUN = {"gpu", "build", "network", "slurm", "petsc"}
DOCTESTED = ROOT / "docs/rust.md"
SECONDS_A_PAGE = 600


@dataclass
class Sample:
    line: int
    language: str
    code: str


def prose(page: Path) -> str:
    """The page with its fences blanked, so that every line keeps its number."""
    return FENCE.sub(lambda fence: "\n" * fence[0].count("\n"), page.read_text("utf-8"))


def line_of(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def anchors(page: Path) -> set[str]:
    """The names that GitHub gives to the page's headings."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{name}-{repeat}" if repeat else name for name, count in counts.items() for repeat in range(count)}


def broken_links(page: Path) -> Iterator[str]:
    for link in re.finditer(r"`[^`\n]*`|\]\((?P<address>[^)\s]+)\)", prose(page)):
        if link["address"] is None:  # inline code
            continue
        address = urlsplit(link["address"])
        if address.scheme:
            continue
        target = page.parent / unquote(address.path) if address.path else page
        if not target.exists():
            yield f"{page}:{line_of(link)}: there is no file {address.path}"
        elif address.fragment and target.suffix == ".md" and unquote(address.fragment) not in anchors(target):
            yield f"{page}:{line_of(link)}: {target.name} has no heading #{address.fragment}"


def samples(page: Path) -> Iterator[Sample]:
    """The samples to run. A fence that nothing would check is an error, so that none is left out by mistake."""
    for fence in FENCE.finditer(page.read_text("utf-8")):
        match fence["words"].split():
            case ["sh" | "python" | "c" as language]:
                yield Sample(line_of(fence), language, re.sub(f"(?m)^{fence['indent']}", "", fence["code"]))
            case ["text" | "json"]:
                pass
            case ["rust"] if page.resolve() == DOCTESTED:
                pass
            case [_, reason] if reason in REASONS_NOT_TO_RUN:
                pass
            case _:
                sys.exit(f"{page}:{line_of(fence)}: nothing checks ```{fence['words']}; see contributing/testing.md")


def run_in_order(page: Path) -> None:
    """Runs a page's samples in this process and folder. Blank lines give each its place in the page, for errors."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    for sample in samples(page):
        print(f"{page}:{sample.line}: running this sample", flush=True)
        code = "\n" * sample.line + sample.code
        if sample.language == "python":
            exec(compile(code, page, "exec"), namespace)
            continue
        if sample.language == "c":
            Path("sample.c").write_text(code, "utf-8")
            code = """cc -std=c99 -Wall -Wextra -Wpedantic -Werror sample.c -o sample -Wl,-rpath,"$HOME/.local/lib" \
                $(PKG_CONFIG_PATH=~/.local/lib/pkgconfig pkg-config --cflags --libs spmv_tune)
                ./sample"""
        if status := subprocess.run(["bash", "-euo", "pipefail", "-c", code, page.name], check=False).returncode:
            sys.exit(f"{page}:{sample.line}: this sample exited with {status}")


def passes(page: Path, prefix: Path | None) -> bool:
    """Runs a page's samples in a process and a scratch folder of their own, and shows their output if one fails."""
    count = len(list(samples(page)))
    if count == 0:
        return True
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        for folder in ("matrices", "examples", "benches"):
            shutil.copytree(ROOT / folder, home / folder)
        if prefix:
            (home / ".local").symlink_to(prefix.resolve())
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            [
                "timeout",
                "--verbose",
                str(SECONDS_A_PAGE),
                sys.executable,
                ROOT / ".ci/manual.py",
                "page",
                page.resolve(),
            ],
            cwd=home,
            env=os.environ | {"HOME": scratch, "SPMV_TUNE_CACHE": f"{scratch}/.cache", "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
    if done.returncode:
        print(f"{done.stdout}{page}: FAILED", flush=True)
    else:
        print(f"{page}: {count} ran in {time.monotonic() - start:.0f} s", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["links", "samples", "page"], help="`page` runs samples here, and shows all")
    parser.add_argument("pages", nargs="+", type=Path)
    parser.add_argument("--prefix", type=Path, help="where the C library is installed; samples see it as ~/.local")
    args = parser.parse_args()

    if args.job == "links":
        errors = [error for page in args.pages for error in broken_links(page)]
        print(*errors, f"{len(errors)} broken links in {len(args.pages)} pages", sep="\n")
        return 1 if errors else 0
    if args.job == "samples":
        failures = [page for page in args.pages if not passes(page, args.prefix)]
        return 1 if failures else 0
    for page in args.pages:
        run_in_order(page)
    return 0


if __name__ == "__main__":
    sys.exit(main())
