import pytest

from urn_jax.core.errors import InputError
from urn_jax.data.lists import read_list
from urn_jax.data.samples import FileSample


@pytest.fixture
def listed(tmp_path):
    """Reads a list of `images/a.png` and `images/b.png`, under a given `origins.csv`."""
    (tmp_path / "images").mkdir()
    for name in "abc":
        (tmp_path / f"images/{name}.png").touch()
    (tmp_path / "l.txt").write_text("images/a.png None 0\n./images/b.png None 0\n")

    def read(origins):
        (tmp_path / "origins.csv").write_bytes(origins.format(root=tmp_path).encode())
        return [sample.paper for sample in read_list(tmp_path / "l.txt")]

    return read


@pytest.mark.parametrize("between", [" ", "\t", ",", "; "])
def test_list_saved_by_a_spreadsheet(tmp_path, between):
    rows = [["a, 1.png", "m; 1.png", "1", ""], ["", "", ""], ['"b.png"', '"None"', '"0"']]
    (tmp_path / "l.txt").write_text("\n".join(map(between.join, rows)))
    assert read_list(tmp_path / "l.txt") == [
        FileSample(tmp_path / "a, 1.png", True, tmp_path / "m; 1.png"),
        FileSample(tmp_path / "b.png", False),
    ]


@pytest.mark.parametrize(
    "origins",
    [
        'image,paper,panel\nimages/a.png,"Li, 2020",1\nimages/b.png,Wu,2\n',
        "image;paper;panel\r\nimages\\a.png;Li, 2020;1\r\n;;\r\nimages\\b.png;Wu;2\r\n",
        "\ufeffPanel\t Paper\tImage\n1\tLi, 2020 \t./images/a.png\n2\tWu\t{root}/images/b.png",
        "Our blots, 2024\n\nimage;paper;panel\nimages/a.png;Li, 2020;1\nx/../images/b.png;Wu;2\n"
        "images/b.png;Wu;2\nimages/deleted.png;Wu;3",
    ],
    ids=["commas", "semicolons", "tabs", "untidy"],
)
def test_origins_mean_the_same_however_they_are_saved(listed, origins):
    assert listed(origins) == ["Li, 2020", "Wu"]


def test_origins_may_cover_part_of_a_set(listed):
    assert listed("image,paper\nimages/b.png,Wu") == ["", "Wu"]
    assert listed("image,paper\nimages/c.png,Wu") == ["", ""]


@pytest.mark.parametrize(
    ("origins", "message"),
    [
        ("image,paper\na.png,Li\nb.png,Wu\na.png,Wu", "none of its rows matches"),
        ("image,paper\n", "none of its rows matches"),
        ("image,paper\nimages/a.png,Li\nimage/B.jpg,Wu", r"line 3: .*B\.jpg.*b\.png has no row"),
        ("image,paper\nimages/a.png,Li\n./images/a.png,Wu", "line 3: line 2 gives"),
        ("file,paper\nimages/a.png,Li", "no line names the columns"),
    ],
)
def test_origins_that_would_lose_a_paper_are_refused(listed, origins, message):
    with pytest.raises(InputError, match=rf"origins\.csv.*{message}"):
        listed(origins)
