from html.parser import HTMLParser

from ensemble_cli.config.loading import make_configs
from ensemble_cli.report.formats import Listing
from ensemble_cli.report.page import write_report
from ensemble_cli.running.runner import Watcher, run_configs
from ensemble_cli.running.workers import Workers
from tests.report.stored_runs import AWKWARD, store_run


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.tags if attribute in attrs]


def test_a_trained_run_gives_one_page_that_needs_no_other_file(tmp_path):
    config = {
        "name": "tiny",
        "data": {"source": "friedman1", "rows": 120},
        "protocol": {"kind": "kfold", "folds": 2, "repeats": 2},
        "training": {"trainer": "levenberg-marquardt", "epochs": 5},
        "members": 4,
        "methods": ["single", "bagging", "clustering", "sequential"],
    }
    (run,) = run_configs(make_configs(config, [], "test"), tmp_path, Workers(jobs=1), Watcher())
    assert write_report(tmp_path) == tmp_path / "report.html"
    page = Page(tmp_path / "report.html")
    assert [source[:18] for source in page.values("src")] == ["data:image/svg+xml"] * 5
    assert set(page.values("href")) == {"data:,", *(f"#{name}" for name in page.values("id"))}
    assert len(list((run.folder / "figures").iterdir())) == 10
    assert f"{run.table('summary').rmse[1]:.3f}" in page.texts
    assert (run.folder / "config.yaml").read_text() in page.texts
    assert {"tiny: paired tests", run.record["data"]["hash"]} <= set(page.texts)


def test_no_text_becomes_markup(tmp_path):
    script = "</title></pre><script>alert(1)</script>"
    errors = dict.fromkeys(AWKWARD, 1.0)
    store_run(tmp_path / "<i>", AWKWARD[0], errors, repeats=1, target=script, notes=[script])
    page = Page(write_report(tmp_path, [Listing('"><b>', [script], [[script]], [script])]))
    assert not {"b", "i", "script"} & {tag for tag, _ in page.tags}
    assert {*AWKWARD, "<i>", '"><b>'} <= set(page.texts)
    assert page.texts.count(script) == 5


def test_extra_tables_come_first_and_unfinished_runs_are_listed(tmp_path):
    store_run(tmp_path, "half", {})
    page = Page(write_report(tmp_path, [Listing("Verdicts", ["verdict"], [["agrees"]])]))
    assert page.texts.index("agrees") < page.texts.index("unfinished")
