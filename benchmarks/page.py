"""How soon the page is drawn with a year in the journal, how soon an edited threshold shows its
effect on a week, and what open pages cost `Predict`.

The server, the page's process, the client and all of Chromium share this machine's cores.
"""

import argparse
import shutil
import socket
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.serving_rig import demo_folder, print_table, simulator
from sinterwise.cli.sending import lab_message, sample_messages
from sinterwise.decision.step import feed
from sinterwise.store.journal.timing import Currency, Timing
from sinterwise.store.journal.writer import JournalWriter
from sinterwise.store.users import Role, UsersFile
from sinterwise.times import iso
from sinterwise.v1 import sinter_pb2 as pb
from sinterwise.v1.sinter_pb2_grpc import SinterServiceStub
from sinterwise.workflows.demo import DAY_MS
from tests.server.processes import listening

SCREEN = {"width": 1920, "height": 1080}
VIEWS = ("operator?range=4h", "operator?range=1w", "expert?range=4h", "expert?range=1w")
SENT_DAYS = 8
PASSWORD = "only for this benchmark"
CALLS_A_SECOND, STAMP_STEP_MS = 20, 250
"""Stamps run five times as fast as the clock, so pages redraw five times as often as at a plant."""


def fill_past(folder, days):
    """One simulated day's decisions, stored again for each day before it."""
    decider = folder.decider()
    _, day = feed(decider.resume(), simulator(60).run(days=1).samples, decider)
    with JournalWriter.open(folder.journal_path, mode="rwc") as journal:
        journal.bind(folder.strand)
        for back in range(days, 0, -1):
            moved = (d._replace(time_ms=d.time_ms - back * DAY_MS) for d in day)
            journal.add_decisions(moved, lambda at: Currency(Timing.LIVE, at, at + 180_000))
            journal.commit()


class Plant:
    """Sends the simulated strand's samples to the server."""

    def __init__(self, stub):
        self._stub, self._source, self.newest_ms = stub, simulator(60), 0

    def send(self, minutes):
        stretch = self._source.run(minutes=minutes)
        self.newest_ms = int(stretch.samples.time_ms[-1])
        if stretch.lab:
            self._stub.ReportLab(pb.ReportLabRequest(lab=map(lab_message, stretch.lab)))
        samples = sample_messages(stretch.samples, self._source.strand)
        while batch := list(islice(samples, 500)):
            self._stub.Predict(pb.PredictRequest(samples=batch))

    def latencies(self, minutes):
        """Each minute's readings are sent many times over, under rising stamps."""
        taken = []
        for sample in sample_messages(
            self._source.run(minutes=minutes).samples, self._source.strand
        ):
            end_ms = sample.time.ToMilliseconds()
            for early_ms in reversed(range(0, 60_000, STAMP_STEP_MS)):
                sample.time.FromMilliseconds(end_ms - early_ms)
                request, start = pb.PredictRequest(samples=[sample]), time.perf_counter()
                self._stub.Predict(request)
                taken.append(time.perf_counter() - start)
                time.sleep(1 / CALLS_A_SECOND)
        return taken


def opened(browser, url):
    """With an empty cache. Returns the page, and the seconds until its last chart was drawn."""
    page = browser.new_page(viewport=SCREEN)
    time.sleep(1)  # Chromium is still building its new window.
    return page, drawn(page, url)


def drawn(page, url):
    start = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_selector("body[data-drawn]", timeout=120_000)
    seconds = time.perf_counter() - start
    if page.locator(".js-plotly-plot").count() != page.locator(".chart[data-panel]").count():
        sys.exit(f"{url} lacks a chart. {page.locator('#banner').inner_text()}")
    return seconds


def drawing(browser, url, plant, rounds):
    shift = f"?shift={iso(plant.newest_ms - DAY_MS)}"
    for view in (*VIEWS, "log" + shift, "rules"):
        seconds = []
        for _ in range(rounds):
            plant.send(1)  # So that the server has no drawing to reuse.
            page, first = opened(browser, url + view)
            page.goto("about:blank")
            plant.send(1)
            seconds.append((first, drawn(page, url + view)))
            page.close()
        medians = (f"{median(each):.2f} s" for each in zip(*seconds, strict=True))
        yield f"`/{view.removesuffix(shift)}`", *medians


def editing(browser, url):
    """The first check also waits for whatever the workbench has not yet prepared."""
    page, _ = opened(browser, url + "rules")
    page.set_default_timeout(600_000)
    page.get_by_role("banner").get_by_role("button", name="Sign in").click()
    page.get_by_label("Name", exact=True).fill("expert")
    page.get_by_label("Password").fill(PASSWORD)
    with page.expect_response(lambda response: "/rules/prepare" in response.url):
        start = time.perf_counter()
        page.keyboard.press("Enter")
    yield "Signing in, and preparing", f"{time.perf_counter() - start:.1f} s"
    for name, value in (("btt_low", "330"), ("btp_high", "20.8"), ("alert_chance", "0.6")):
        page.locator(f'[name="{name}"]').fill(value)
        with page.expect_response(lambda response: "/rules/effect" in response.url):
            start = time.perf_counter()
            page.get_by_role("button", name="Check", exact=True).click()
        page.wait_for_selector("#effect > *")
        yield f"`{name}: {value}`", f"{time.perf_counter() - start:.1f} s"
        page.wait_for_selector("#check:enabled")
    page.close()


def slowing(browser, url, plant, rounds):
    alone, watched = [], []
    for _ in range(rounds):
        alone += plant.latencies(1)
        pages = [opened(browser, url + view)[0] for view in (VIEWS[0], *VIEWS)]
        watched += plant.latencies(1)
        for page in pages:
            page.close()
    before, after = median(alone), median(watched)
    return f"{before * 1e3:.2f} ms", f"{after * 1e3:.2f} ms", f"{after / before - 1:+.0%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a month, and one round")
    days, rounds = (30, 1) if parser.parse_args().quick else (365, 3)
    with socket.create_server(("127.0.0.1", 0)) as free:
        web = f"127.0.0.1:{free.getsockname()[1]}"
    with tempfile.TemporaryDirectory() as root, sync_playwright() as playwright:
        folder, url = demo_folder(Path(root)), f"http://{web}/"
        fill_past(folder, days - SENT_DAYS)
        users = UsersFile(Path(root) / "users.json")
        users.add("expert", Role.EXPERT, PASSWORD)
        serve = [sys.executable, "-m", "sinterwise", "serve", folder.path, "--users", users.path]
        with listening([*serve, "--listen", "127.0.0.1:0", "--web", web]) as (_, channel):
            plant = Plant(SinterServiceStub(channel))
            plant.send(SENT_DAYS * 1440)
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            opened(browser, url)[0].close()  # Neither the browser's start nor the server's counts.
            headers = "Page", f"First visit, {days} days in the journal", "Next visit"
            print_table(headers, list(drawing(browser, url, plant, rounds)))
            print_table(("Edit", "Its effect on a week is shown in"), list(editing(browser, url)))
            headers = "p50 of `Predict`, no page open", "Five pages open", "Change"
            print_table(headers, [slowing(browser, url, plant, rounds)])


if __name__ == "__main__":
    main()
