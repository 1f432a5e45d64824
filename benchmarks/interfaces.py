"""Times what users call, on drawn inputs that nothing was tuned to.

    python -m benchmarks.interfaces [GROUP…]

Commands are timed whole, start-up included, after one run that warms the compilation cache.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from tools.fixtures.manuscripts import Pdf, blot, figure
from tools.fixtures.photos import photo
from urn_jax.data.degradations import jpeg
from urn_jax.evaluation.protocols import NAMES


def command(label: str, *words: str, warm: bool = True) -> None:
    """Peak memory is read from the kernel by a small parent, which this large process is not."""
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=-3); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-c", parent, sys.executable, "-m", "urn_jax", *words]
    for _ in range(1 + warm):
        start = time.perf_counter()
        peak = int(subprocess.check_output(line))
    print(f"{label:52} {time.perf_counter() - start:7.2f} s {peak / 2**20:5.2f} GB", flush=True)


def rate(label: str, work: Callable[[int], object], count: int) -> None:
    work(0)
    start = time.perf_counter()
    for i in range(count):
        work(i)
    each = (time.perf_counter() - start) / count
    print(f"{label:52} {1e3 * each:7.1f} ms, {1 / each:.0f} a second", flush=True)


def start_up() -> None:
    command("urn --help", "--help")
    line = [sys.executable, "-c", "from urn_jax import Detector"]
    rate("from urn_jax import Detector", lambda _: subprocess.run(line, check=True), 3)


def first_step() -> None:
    """Until the first checkpoint, which is written after one step."""
    environment = {**os.environ, "JAX_COMPILATION_CACHE_DIR": os.path.abspath("empty")}
    for cache in ("cold", "warm"):
        words = ["train", "--config=quickstart", "--config.checkpoint_every=1", "--workdir", cache]
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "urn_jax", *words], env=environment, stdout=-3, stderr=-3
        ) as job:
            while job.poll() is None and not any(Path(cache).glob("stage1/1*")):
                time.sleep(0.05)
            job.kill()
        print(f"{f'quickstart to its first step, {cache}':52} {time.perf_counter() - start:7.2f} s")


def protocols() -> None:
    """With the weights in the package, on 480 test images."""
    command("urn forge, 1,600 images", "forge", "--out=blots", "--count=1600", warm=False)
    for name in NAMES:
        words = f"--protocol={name}", "--config.data.root=blots", "--out=results"
        command(f"urn evaluate, {name}", "evaluate", *words, warm=False)


def detector() -> None:
    from urn_jax import Detector, runtime

    runtime.tune_process()
    loaded = Detector.load()
    for shape, count in (((20, 200), 50), ((100, 400), 50), ((3000, 4000), 1)):
        image = np.resize(blot(0, (20, 200)), (*shape, 3))
        rate(f"Detector, {shape[1]}×{shape[0]}", lambda _, image=image: loaded(image), count)


def data() -> None:
    import grain

    from urn_jax import config
    from urn_jax.data import datasets, pipeline

    command("urn forge, 1,000 images", "forge", "--out=set", warm=False)
    for label, name in (("decode and augment", "scisp_c"), ("forge", "compact")):
        settings = config.Settings.of(
            config.load(name, {"data.root": "set", "forge.validation": "0"})
        )
        splits, forge = datasets.load(settings)
        listed = grain.MapDataset.source(splits.train).repeat()
        rate(f"{label}, one thread", pipeline.Examples(settings, 1, listed, forge), 2000)


def paper(path: str, seed: int, pages: int) -> None:
    """Every third page has a figure of 8 blots."""
    pdf, rng = Pdf(), np.random.default_rng(seed)
    for page in range(pages):
        shapes = rng.integers((30, 150), (90, 500), (8 * (page % 3 == 2), 2)).tolist()
        panels = [blot(int(rng.integers(2**31)), shape) for shape in shapes]
        pdf.page(pdf.image(jpeg(figure(panels)[0], 90), 20, 20, 0.6) if panels else "")
    pdf.save(path)


def detect() -> None:
    Image.fromarray(blot(0)).save("panel.png")
    paper("paper.pdf", 0, 20)
    command("urn detect, one panel", "detect", "panel.png", "--panel", "--out=report")
    command("urn detect, 20 pages with 48 blots", "detect", "paper.pdf", "--out=report")
    os.mkdir("papers")
    for first, size in ((0, 10), (10, 100)):
        for seed in range(first, size):
            paper(f"papers/{seed}.pdf", seed, 5)
        label = f"urn detect, {size} papers of 5 pages and 8 blots"
        command(label, "detect", "papers", "--out=report", warm=False)


def report() -> None:
    """100 papers of 6 figures with 8 blots and 4 micrographs: more than a page keeps whole."""
    from playwright.sync_api import sync_playwright

    from urn_jax.detector.weights import Weights
    from urn_jax.documents.inputs import Inputs
    from urn_jax.documents.pages import Figure
    from urn_jax.panels.finder import Panel
    from urn_jax.report.detection import DetectionReport
    from urn_jax.report.folder import PAGE, writing
    from urn_jax.screening.pages import SplitFigure
    from urn_jax.screening.screen import ScreenedPage

    pictures = [blot(i, (70, 400)) for i in range(8)] + [photo(i, (200, 260)) for i in range(4)]
    drawn, boxes = figure(pictures)
    panels = [Panel(box, "blot" if i < 8 else "micrograph") for i, box in enumerate(boxes)]

    def pages(path: str, seed: int) -> Iterator[ScreenedPage]:
        for number in range(1, 7):
            pixels = drawn.copy()
            for box in boxes:  # A page holds equal pictures once.
                box.of(pixels)[0, :2] = np.array([[seed], [number]])
            yield ScreenedPage(
                number, [SplitFigure(path, number, number, Figure(pixels), panels)], []
            )

    inputs = Inputs([f"{seed}.pdf" for seed in range(100)], {})
    with writing(Path("large")) as folder, DetectionReport(folder, inputs, Weights.load()) as large:
        for seed, path in enumerate(inputs.files):
            Path(path).write_text(path)
            large.add_input(path, pages(path, seed))
    file = (folder.path / PAGE).absolute()
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, start = browser.new_page(), time.perf_counter()
        page.goto(file.as_uri(), wait_until="commit")
        page.get_by_role("link", name="99.pdf").click()
        shown = time.perf_counter() - start
        page.wait_for_selector(".sheet")
        label = f"a report of 100 papers, {file.stat().st_size / 1e6:.0f} MB: first screen"
        print(f"{label:52} {shown:7.2f} s; a paper's figures {time.perf_counter() - start:.2f} s")


def retrieval() -> None:
    from benchmarks.splices import pasted

    rng, shape = np.random.default_rng(0), (256, 384)
    for folder in ("photos", "queries"):
        os.mkdir(folder)
    for i in range(40):
        image, _ = pasted(rng, photo(i, shape), photo(i + 40, shape))
        Image.fromarray(image).save(f"queries/{i}.jpg", quality=85)
    for first, size in ((0, 800), (800, 8000)):
        for seed in range(first, size):
            Image.fromarray(photo(seed, shape)).save(f"photos/{seed}.jpg", quality=90)
        shutil.rmtree("index", ignore_errors=True)
        command(f"urn index, {size:,} photographs", "index", "photos", "--index=index", warm=False)
        print(f"  on disk: {sum(p.stat().st_size for p in Path('index').rglob('*')) / 1e6:.0f} MB")
        command("  the same again, unchanged", "index", "photos", "--index=index", warm=False)
        command(
            "  urn trace, 40 queries",
            "trace",
            "queries",
            "--index=index",
            "--out=traced",
            warm=False,
        )


def main() -> None:
    every = start_up, first_step, detector, data, protocols, detect, report, retrieval
    groups = {group.__name__: group for group in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=groups, help=", ".join(groups))
    names = parser.parse_args().groups
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in names:
            groups[name]()


if __name__ == "__main__":
    main()
