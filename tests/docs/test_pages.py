import re

import pytest
from kafka import Cluster
from pages import PAGES, run_console, run_page, run_python, use_file


# tests/spark runs Spark's page.
@pytest.mark.parametrize("page", [p for p in PAGES if p.stem != "spark"], ids=lambda p: p.stem)
def test_examples_print_what_the_page_says(page, tmp_path, monkeypatch):
    cluster = Cluster()
    monkeypatch.setenv("BROKERS", cluster.brokers)
    run_page(page, tmp_path, monkeypatch)
    cluster.close()


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)(\S+?)\)", page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if target.is_file() else []
            anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {link}")
    assert not broken, "\n".join(broken)


@pytest.mark.parametrize(
    "example",
    [
        lambda: run_console("$ echo 1\n2\n"),
        lambda: run_console("$ echo 1\n"),
        lambda: run_console("$ false | cat\n"),
        lambda: run_console("$ true  # exits 2\n"),
        lambda: run_python(">>> 1 + 1\n3\n", {}),
        lambda: use_file("// examples/make_samples.cpp\nint absent();\n", ""),
        lambda: use_file("-- unused.sql\nSELECT 1\n", ""),
    ],
)
def test_a_wrong_example_fails(example):
    with pytest.raises(AssertionError):
        example()
