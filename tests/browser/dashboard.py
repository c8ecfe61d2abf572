"""The dashboard in headless Chromium. Screenshots go to the folder given, and timings are printed."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Page, expect, sync_playwright

from common import TOKEN, fetch, report, server
from fleet import populate

SHOTS = Path(sys.argv[1])
expect.set_options(timeout=30_000)


@contextmanager
def watched(browser: Browser, url: str) -> Iterator[Page]:
    """A page that may log no error, open no dialog and ask no other server."""
    page, faults = browser.new_page(viewport={"width": 1360, "height": 860}), list[object]()
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda request: None if request.url.startswith((url, "data:")) else faults.append(request.url))
    yield page
    page.close()
    assert not faults, faults


def visit(page: Page, address: str) -> None:
    page.goto(address)
    page.wait_for_selector("main[data-ready]", state="attached")


def every_page(browser: Browser, count: int) -> None:
    with server() as (url, _), watched(browser, url) as page:
        names = populate(url, count)
        for path in ("", "groups", f"nodes/{names[min(1, count - 1)]}", "utilisation", "kubernetes"):
            visit(page, f"{url}/{path}")
            page.screenshot(path=SHOTS / f"{count}-{path.split('/')[0] or 'fleet'}.png", full_page=True)
            if count == 12:
                page.set_viewport_size({"width": 375, "height": 740})
                page.emulate_media(color_scheme="dark")
                visit(page, f"{url}/{path}")
                assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
                page.screenshot(path=SHOTS / f"phone-{path.split('/')[0] or 'fleet'}.png", full_page=True)
                page.set_viewport_size({"width": 1360, "height": 860})
                page.emulate_media(color_scheme="light")
        times = []
        for _ in range(5):
            page.goto("about:blank")
            start = time.perf_counter()
            visit(page, url)
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            times.append(time.perf_counter() - start)
        assert page.locator(".tiles .tile").count() == count
        report(f"the fleet page, {count} nodes", f"{median(times):.2f} s", "1 s", median(times) <= 1)
        if count == 200:
            use_the_table(page)


def use_the_table(page: Page) -> None:
    rows = page.locator("section:has(input) tbody tr")
    page.get_by_role("button", name="Free cores").press("Enter")
    expect(rows.first).to_contain_text("128 of 128")
    expect(page.get_by_role("button", name="Free cores")).to_be_focused()
    page.get_by_role("searchbox").fill("onerror")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("<img src=x onerror=alert(1)>")
    page.get_by_role("searchbox").fill("degraded")
    rows.get_by_role("link").press("Enter")
    expect(page.locator("main")).to_contain_text("Confirmed: cpu_single")


def empty_signed_in_and_stale(browser: Browser) -> None:
    with server("--open-reads=false") as (url, pid), watched(browser, url) as page:
        page.goto(url)
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator("pre")).to_contain_text(f"profiler-client agent --server {url}")
        populate(url, 1)
        expect(page.locator(".tiles .tile")).to_have_count(1)
        os.kill(pid, signal.SIGSTOP)
        expect(page.get_by_role("alert")).to_contain_text("The server is not answering")
        os.kill(pid, signal.SIGCONT)
        expect(page.get_by_role("alert")).to_be_hidden()
        page.goto(f"{url}/swagger-ui/index.html")
        page.locator(".opblock-summary", has_text="/healthz").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table .response .response-col_status")).to_contain_text("200")


def a_halted_labeller(browser: Browser) -> None:
    with server("--kube-labels", "--kubeconfig", os.environ["PROFILER_TEST_KUBECONFIG"]) as (url, _):
        populate(url, 12)
        with watched(browser, url) as page:
            visit(page, f"{url}/kubernetes")
            expect(page.locator(".totals")).to_contain_text("Up to date3")
            fetch(f"{url}/api/v1/groups/group-1/rename", {"name": "fast"})
            expect(page.locator("main")).to_contain_text("3 of 3 labelled Nodes would change")
            page.screenshot(path=SHOTS / "halted.png", full_page=True)


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        for nodes in (1, 12, 200, 5000):
            every_page(chromium, nodes)
        empty_signed_in_and_stale(chromium)
        a_halted_labeller(chromium)
