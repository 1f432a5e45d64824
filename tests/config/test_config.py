import json

import pytest
from etils import epath

from tests.helpers import ROOT
from urn_jax import config as configs
from urn_jax.config import Settings, record
from urn_jax.config.schema import KEYS
from urn_jax.core.errors import InputError
from urn_jax.detector.weights import Weights
from urn_jax.model import Architecture


def settings_of(name, overrides=None):
    return Settings.of(configs.load(name, overrides))


@pytest.mark.parametrize("name", configs.packaged_configs())
def test_packaged_configs_are_valid_and_come_back_from_a_work_directory(name, tmp_path):
    settings = settings_of(name)
    settings.check_trainable()
    record.write(epath.Path(tmp_path), record.Record(settings.stored(), "digest", 1))
    assert settings_of(tmp_path / "config.json") == settings


@pytest.mark.parametrize("name", ["scisp_c", "scisp_h", "biofors", "rsiid"])
def test_the_papers_settings(name):
    settings = settings_of(ROOT / "configs" / f"{name}.py")
    assert settings.model == Architecture(gates=False, dtype="auto")
    assert (settings.batch_size, settings.data.resize, settings.sampling.samples) == (8, 256, 5)
    assert (settings.stage2.epochs, settings.stage2.learning_rate) == (200, 1e-4)


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("stage1.steps", "7", 7),
        ("stage1.steps", "None", None),
        ("stage1.learning_rate", "1", 1.0),
        ("data.root", "2024", "2024"),
        ("model.remat", "true", True),
        ("model.attention_pools", "2", (2,)),
        ("model.attention_pools", "", ()),
        ("canvases", "[[32, 64]]", ((32, 64),)),
        ("forge.panels", "a b,/c", ("a b", "/c")),
        ("forge.panels", "2024", ("2024",)),
        ("forge.panels", "['a,b']", ("a,b",)),
    ],
)
def test_overrides_take_their_keys_type_and_change_nothing_else(key, text, value):
    changed = settings_of("scisp_c", {key: text}).values()
    assert changed == {**settings_of("scisp_c").values(), key: value}
    assert type(changed[key]) is type(value)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("stage1.step=5", "unknown key stage1.step. Did you mean stage1.steps"),
        ("batch_size=many", "batch_size cannot be 'many'"),
        ("batch_size=true", "batch_size cannot be True"),
        ("batch_size=None", "batch_size cannot be None"),
        ("batch_size=0", "batch_size must be 1 or more"),
        ("seed=4294967296", "seed must be from 0"),
        ("stage1.steps=0", "stage1.steps must be 1 or more"),
        ("stage1.steps=1.5", "stage1.steps cannot be 1.5"),
        ("stage1.learning_rate=1e999", "stage1.learning_rate cannot be inf"),
        ("stage2.clip_norm=-1", "stage2.clip_norm must be 0 or more, not -1"),
        ("stage1.loss.bce=0 stage1.loss.dice=0 stage1.loss.image=0", "nothing would be learned"),
        ("stage2.crops=[(20,32)]", "stage2.crops must be in multiples of 16"),
        ("canvases=(64,256)", "canvases cannot be"),
        ("canvases=", "canvases must be one or more"),
        ("data.resize=100", "multiple of 16"),
        ("data.validation=1", "nothing is left"),
        ("data.train_on=some/folder", "NAME:ROOT"),
        ("sampling.samples=1", "sampling.samples must be 2"),
        ("sampling.sampler=ensemble", "must count this run"),
        ("stage2.ensemble=other", "needs sampling.sampler=ensemble"),
        ("model.neighbours=5", "model.neighbours must be 4 or 8"),
        ("model.dropout_rate=0", "mc_dropout needs a model.dropout_rate above 0"),
        ("model.dropout_rate=0 sampling.sampler=antithetic", "dropout_rate above 0"),
        ("model.dropout_rate=0 sampling.sampler=flips", "to draw 5 different samples"),
    ],
)
def test_bad_settings_are_named(words, message):
    with pytest.raises(InputError, match=message):
        settings_of("scisp_c", dict(word.split("=") for word in words.split())).check_trainable()


@pytest.mark.parametrize("key", [k for k in KEYS if KEYS[k].kind in (int, float, int | None)])
def test_no_number_may_be_negative(key):
    with pytest.raises(InputError, match=key):
        Settings.of({key: -1})


def test_fine_tuning_fits_the_weights_in_the_package():
    settings, shipped = settings_of("finetune"), Weights.load()
    settings.check_trunk("shipped", shipped.settings)
    assert settings.stage2.skipped == (shipped.stage2 is None)


def test_flips_need_no_dropout():
    values = {"model.dropout_rate": 0, "sampling.sampler": "flips", "sampling.samples": 4}
    Settings.of(values).check_trainable()


def test_every_key_is_documented():
    page = (ROOT / "docs/configuration.md").read_text()
    names = [name for name in KEYS if not name.startswith(("model.", "sampling."))]
    assert [name for name in names if f"{name.rpartition('.')[2]}`" not in page] == []


def test_a_record_from_a_newer_release_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"new": 1, "run": {"format": 99}}))
    with pytest.raises(InputError, match="newer urn-jax"):
        configs.load(tmp_path / "config.json")


def test_unknown_key_in_a_file(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(
        "from urn_jax.config import defaults\n"
        "def get_config():\n    c = defaults()\n    c.data.rot = 'x'\n    return c\n"
    )
    with pytest.raises(InputError, match=r"mine\.py.*rot"):
        configs.load(str(path))
