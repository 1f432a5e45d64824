import pytest

from tests.helpers import ROOT
from urn_jax import config as configs
from urn_jax.core.errors import InputError
from urn_jax.model import Architecture


@pytest.mark.parametrize("name", configs.packaged_configs())
def test_packaged_configs_are_valid_and_survive_json(name):
    config = configs.load(name)
    configs.check(config)
    assert configs.flatten(configs.from_dict(configs.to_json(config))) == configs.flatten(config)


@pytest.mark.parametrize("name", ["scisp_c", "scisp_h", "biofors", "rsiid"])
def test_the_papers_settings(name):
    config = configs.load(str(ROOT / "configs" / f"{name}.py"))
    assert configs.build(Architecture, config, "model") == Architecture()
    assert (config.batch_size, config.data.resize, config.sampling.samples) == (8, 256, 5)
    assert (config.stage2.epochs, config.stage2.learning_rate) == (200, 1e-4)


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("stage1.steps", "7", 7),
        ("stage1.learning_rate", "1", 1.0),
        ("data.root", "2024", "2024"),
        ("model.remat", "true", True),
        ("canvases", "[[32, 64]]", ((32, 64),)),
        ("forge.panels", "a b,/c", ("a b", "/c")),
        ("forge.panels", "2024", ("2024",)),
    ],
)
def test_overrides_take_their_keys_type_and_change_nothing_else(key, text, value):
    changed = configs.flatten(configs.load("scisp_c", {key: text}))
    assert changed == {**configs.flatten(configs.load("scisp_c")), key: value}


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("stage1.step", "5", "unknown key stage1.step. Did you mean stage1.steps"),
        ("batch_size", "many", "batch_size cannot be 'many'"),
        ("batch_size", "0", "batch_size must be 1 or more"),
        ("data.resize", "100", "multiple of 16"),
        ("sampling.samples", "1", "sampling.samples must be 2"),
        ("model.neighbours", "5", "model.neighbours must be 4 or 8"),
    ],
)
def test_bad_settings_are_named(key, text, message):
    with pytest.raises(InputError, match=message):
        configs.check(configs.load("scisp_c", {key: text}))


def test_unknown_key_in_a_file(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(
        "from urn_jax.config import defaults\n"
        "def get_config():\n    c = defaults()\n    c.data.rot = 'x'\n    return c\n"
    )
    with pytest.raises(InputError, match=r"mine\.py.*rot"):
        configs.load(str(path))
