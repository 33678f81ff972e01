from support.program import executable

from tools.dev.reference import DOCS, pages


def test_the_generated_pages_are_current():
    for name, text in pages(executable("linux")).items():
        assert (DOCS / name).read_text(encoding="utf-8") == text, f"run `./dev docs` to write {name} again"
