"""The README and the manual: their code runs, and their links lead somewhere."""

import re

import pytest
from doubles.radio import plugin_environment

pytest.importorskip("markdown_it", reason="needs python3-markdown-it")

from manual import PAGES, SOURCE, blocks, broken_links, links  # noqa: E402
from manual.manual_reader import NEEDS, Reader  # noqa: E402

# Its commands change the machine, so the install check runs them.
INSTALL = SOURCE / "docs/install.md"


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.mark.timeout(900)
@each([page for page in PAGES if page != INSTALL and blocks(page)])
def test_the_code_runs(page, tmp_path):
    reader = Reader(tmp_path, plugin_environment() if NEEDS["soapy"]() else {})
    reader.follow(blocks(page))
    if reader.skipped:
        pytest.skip(f"{page.name}: {', '.join(reader.skipped)}; the rest has passed")


@each(PAGES)
def test_the_links_resolve(page):
    assert broken_links(page) == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}


def test_every_image_is_shown_and_small():
    shown = {file for page in PAGES for file, _ in links(page)}
    for image in SOURCE.glob("docs/images/*"):
        assert image in shown
        assert image.stat().st_size < 100_000, image


def test_the_messages_in_troubleshooting_are_still_ours():
    others = [
        "CUDA_ERROR_",
        "itemsize mismatch",
        "missing connection",
        "incompatible con",
    ]
    files = [
        *SOURCE.glob("cuda/**/*.c"),
        *SOURCE.glob("lib/**/*.cc"),
        *SOURCE.glob("lib/**/*.h"),
    ]
    code = re.sub(r'"\s+"', "", "".join(file.read_text() for file in files))
    page = (SOURCE / "docs/troubleshooting.md").read_text()
    messages = re.findall(r"(?m)^\| `([^`]+)` \|", page)
    assert messages
    for message in messages:
        pattern = ".*".join(map(re.escape, message.strip(". ").split("...")))
        assert message.startswith(tuple(others)) or re.search(pattern, code), message


def fence(language, text, mark=None):
    return (f"<!-- {mark} -->\n" if mark else "") + f"```{language}\n{text}\n```\n\n"


def follow(folder, text, timeout_s=60):
    (folder / "page.md").write_text(text)
    reader = Reader(folder, {}, timeout_s)
    reader.follow(blocks(folder / "page.md"))
    return reader


SIGNATURE = """gpudsp.lag_correlator(ninputs, length, max_lag, *, band_hz=None,
                                     whiten=False)"""
FAULTS = [
    (fence("bash", "true"), "its language is not one of"),
    (fence("", "true"), "its language is not one of"),
    (fence("sh", "false\ntrue"), "it failed"),
    (fence("sh", "false | true"), "it failed"),
    ("- In a list:\n\n  ```sh\n  false\n  ```\n", "it failed"),
    (fence("sh", "./dev show"), "./dev has only"),
    (fence("sh", "./dev run false"), "it failed"),
    (fence("sh", "./dev run gnuradio-companion examples/none.grc"), "it failed"),
    (fence("sh", "echo 1; echo 2") + fence("text", "2\n1"), "'1' is not in what"),
    (fence("text", "alone"), "'alone' is not in what"),
    (fence("sh", "true", "not run"), "its mark is not"),
    (fence("sh", "true", "needs: gpus"), "it may need only"),
    (fence("sh", "a | gpudsp info \\\n  --wrong >b", "not run: c"), "gpudsp refuses"),
    (fence("python", "print(", "not run: a"), "never closed"),
    (fence("python", "print(taps)"), "NameError"),
    (fence("python", "gpudsp.x_engine(ninputs, numchans)"), "the signature of"),
    (fence("python", SIGNATURE.replace("False", "True")), "the signature of"),
    (fence("python", SIGNATURE.replace("*, ", "")), "the signature of"),
    (fence("c", "int main(void) { return 1; }"), "it failed"),
    (fence("json", '{"a": 1,}'), "Expecting|trailing comma"),
    (fence("json", '{"format": "a", "offset_samples": [0, 0]}'), "calibration"),
]


@pytest.mark.parametrize(("text", "cause"), FAULTS, ids=range(len(FAULTS)))
def test_a_fault_in_a_block_is_found(tmp_path, text, cause):
    with pytest.raises(AssertionError, match=cause):
        follow(tmp_path, text)


def test_a_block_that_hangs_is_ended(tmp_path):
    with pytest.raises(AssertionError, match="no end in"):
        follow(tmp_path, fence("sh", "sleep 1000"), timeout_s=0.1)


def test_blocks_share_a_folder_and_only_marked_ones_are_passed_over(
    tmp_path, monkeypatch
):
    monkeypatch.setitem(NEEDS, "gpu", lambda: False)
    monkeypatch.setitem(NEEDS, "cupy", lambda: True)
    reader = follow(
        tmp_path,
        fence("sh", "echo no >>a", "needs: cupy, gpu")
        + fence("sh", "gpudsp info 2>&1 | tee a", "not run: a reason")
        + fence("sh", "echo it took 3 s >>a", "needs: cupy")
        + fence("python", "print(open('a').read())")
        + fence("text", "it took ... s")
        + fence("python", SIGNATURE),
    )
    assert (tmp_path / "a").read_text() == "it took 3 s\n"
    assert reader.skipped == ["line 2 needs gpu"]


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "a.md").write_text(
        "# The `cmd` port, C++\n[a](#the-cmd-port-c) [b](#the-port) [c](c.md)\n\n"
        "| A |\n|---|\n| ![d](d.png) [e](https://example.org/e.md) |\n"
    )
    assert broken_links(tmp_path / "a.md") == ["a.md#the-port", "c.md", "d.png"]
