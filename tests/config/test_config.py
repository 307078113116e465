import re

import pytest

from ensemble_cli.config import yaml_text
from ensemble_cli.config.loading import load_configs
from ensemble_cli.errors import InputError
from ensemble_cli.resources import shipped_configs


@pytest.fixture
def load(tmp_path):
    def load(text, *settings):
        (tmp_path / "mine.yaml").write_text(text)
        return load_configs(tmp_path / "mine.yaml", settings)

    return load


def test_only_data_is_required_and_the_defaults_are_sound(load):
    (config,) = load("data: plane")
    assert (config.name, config.protocol.shuffle, config.scaling.inputs) == (
        "mine",
        True,
        "standard",
    )


def test_backprop_defaults_to_navones_settings(load):
    (config,) = load("data: plane\ntraining: backprop")
    training = config.training
    assert (training.epochs, training.rate, training.momentum, training.checkpoints) == (
        10_000,
        0.1,
        0.2,
        200,
    )
    assert (config.scaling.target, config.network.activation) == ("unit", "logistic")


def test_numbers_and_words_are_read_as_people_mean_them(load, tmp_path):
    (config,) = load(
        "data: {source: a.csv, target: no, drop: 007}\n"
        "training: {trainer: adam, rate: 1e-3, epochs: 1e2}"
    )
    assert (config.training.rate, config.training.epochs) == (0.001, 100)
    assert (config.data.target, config.data.drop, config.data.source) == (
        ("no",),
        ("007",),
        str(tmp_path / "a.csv"),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("membrs: 3", "membrs: unknown key. Did you mean 'members'?"),
        ("training: {epocs: 3}", "training.epocs: unknown key. Did you mean 'epochs'?"),
        ("seed: 1\nseed: 2", "line 3: 'seed' already stands on line 2"),
        ("methods: [baging]", "methods.0: unknown method 'baging'. Did you mean 'bagging'?"),
        (
            "methods: [{method: sequential, on_no_gain: halt}]",
            "methods.0.on_no_gain: should be 'skip' or 'stop'",
        ),
        ("methods: [bagging, bagging]", "listed twice"),
        ("methods: []", "methods:"),
        ("methods: [top-k]", "takes its size from 'clustering'"),
        ("validation: none", "clustering needs held-out rows"),
        ("validation: 20", "validation: should be a share"),
        ("validation: out-of-bag\nmethods: [stacking]", "Set validation to cross-fit"),
        ("validation: out-of-bag\nbootstrap: false", "needs bootstrap"),
        ("methods: [negative-correlation]", "training.trainer: adam"),
        ("members: 0", "members: should be greater than or equal to 1"),
        ("members: true", "members: should be a number"),
        ("members: 99999999", "members: should be less than or equal to 10000"),
        ("network: {hidden: [4, 4]}\ntraining: backprop", "one hidden layer"),
        ("network: {hidden: [500, 500]}", "at most 5000 weights"),
        ("network: 7", "network: should hold keys"),
        ("protocol: {kind: group}", "protocol.column: missing"),
        ("protocol: {kind: holdout, train: -3}", "protocol.train: should be greater"),
        ("protocol: {kind: holdout, train: 1.0}", "or a share below 1"),
        ("methods: bagging, lnear", "Did you mean 'linear'?"),
        ("pool: [{members: 2}]\nmembers: 3", "members: with `pool`"),
        ("sweep: {members: 3}", "give each key a list"),
        ("sweep: {membrs: [1, 2]}", "Did you mean 'members'?"),
        ("name: [unclosed", "line 2"),
        ("name: " + "[" * 5000, "may nest 20 levels"),
        ("name: &a [1]\nseed: [" + "*a, " * 50 + "]", "20 aliases"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_config_names_the_file_the_key_and_the_mend(load, text, message):
    with pytest.raises(InputError, match=rf"mine\.yaml.*{re.escape(message)}"):
        load(f"data: plane\n{text}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data: bostn", "Did you mean 'boston'"),
        ("data: a.csv", "data.target: missing"),
        ("", "holds keys"),
        ("seed: 1", "data: missing"),
        ("data: {source: boston, rows: 9}", "data.rows: does not apply"),
    ],
)
def test_bad_data_keys_are_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_set_reaches_short_forms_and_list_entries(load):
    text = "data: plane\nscaling: unit\nmethods: [bagging, sequential]"
    (config,) = load(
        text,
        "data.rows=50",
        "scaling.target=none",
        "methods.1.on_no_gain=stop",
        "network.hidden=[3, 2]",
    )
    assert (config.data.rows, config.scaling.inputs, config.scaling.target) == (50, "unit", "none")
    assert (config.methods[1].on_no_gain, config.network.hidden) == ("stop", (3, 2))


def test_a_sweep_expands_into_named_runs_and_set_fixes_a_swept_key(load):
    text = "data: plane\nsweep: {members: [2, 3], network.hidden: [[4], [4, 2]]}"
    assert [config.name for config in load(text)][::3] == [
        "mine-members=2,network.hidden=4",
        "mine-members=3,network.hidden=4+2",
    ]
    assert [config.members for config in load(text, "members=9")] == [9, 9]


@pytest.mark.parametrize("name", shipped_configs())
def test_a_resolved_config_reads_back_unchanged(load, name):
    (config,) = load_configs(name, ["name='1e3'"])
    assert load(yaml_text.dump(config.resolved())) == [config]
