"""The daily run and the pages, on a year of simulated history: 10 series, 365 days, 10,000 utterances a run."""

import os
import random
import shutil
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import measure
from werwatch.dashboard.server import Server
from werwatch.pipeline import Workspace
from werwatch.pipeline.demo.simulator import Simulator, data_lines

SERIES, DAYS, UTTERANCES = int(os.environ.get("WERWATCH_SERIES", "10")), 365, 10_000

PAGES = {
    "Overview": ".answer",
    "Trends": ".mark-symbol",
    "Utterances": ".diff",
    "Errors": ".diff",
    "Compare": ".diff",
    "Leaderboard": ".figures",
}


def deliver(workspace: Workspace, simulator: Simulator, ids: list[str], day: int) -> None:
    for system in range(SERIES):
        texts = simulator.transcribe(0.05 + 0.005 * system, variation=0.05, seed=day * SERIES + system).to_pylist()
        path = workspace.inbox.root / "big" / f"s{system}" / f"{date.today() - timedelta(DAYS - day)}_v{day // 30}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{key} {text}\n" for key, text in zip(ids, texts, strict=True)))


def pages(workspace: Workspace) -> None:
    measure.header("page, from a click to its content", "first visit", "again")
    with Server(workspace.path, None) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1600, "height": 1000}
        )
        page.goto(f"{server.url}/pipeline")
        page.get_by_text("Decode jobs").wait_for()
        for name, content in PAGES.items():
            seconds = []
            for _ in range(2):
                start = time.perf_counter()
                page.get_by_role("link", name=name).first.click()
                page.locator(content).and_(page.locator(":not(:text('scheduler'))")).first.wait_for(timeout=60_000)
                page.get_by_text("Decode jobs").wait_for(state="detached")
                seconds.append(time.perf_counter() - start)
                page.get_by_role("link", name="Pipeline").click()
                page.get_by_text("Decode jobs").wait_for()
                page.wait_for_timeout(1000)
            measure.row(name, *(f"{each:.2f} s" for each in seconds))


def main() -> None:
    texts = random.Random(0).choices(data_lines("english_sentences.txt"), k=UTTERANCES)
    ids, simulator = [f"p{row % 100:02}-{row}" for row in range(UTTERANCES)], Simulator(texts, seed=0)
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace.create(os.environ.get("WERWATCH_KEEP") or Path(folder))
        workspace.add_testset("big", dict(zip(ids, texts, strict=True)), speaker_pattern=r"^p\d+")
        command = [measure.WERWATCH, "-w", str(workspace.path), "run"]
        measure.header("`werwatch run`", "time", "memory")
        for what, days in {
            "the first 30 days": range(30),
            "day 31": range(30, 31),
            "the rest of the year": range(31, DAYS),
            "day 366": range(DAYS, DAYS + 1),
            "nothing new": range(0),
        }.items():
            for day in days:
                deliver(workspace, simulator, ids, day)
            timing = measure.process(command, repeats=1)
            measure.row(what, f"{timing.seconds:.1f} s", f"{timing.megabytes:,.0f} MB")
        print()
        pages(workspace)
