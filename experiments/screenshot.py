"""Takes the README's screenshot of the web page, with the `chromium` on the PATH."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parent.parent
QUESTION = "total qty by category"


def take_screenshot(url: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1180, "height": 690})
        page.goto(url)
        page.locator("#suggestions button").first.wait_for()
        page.fill("#question", QUESTION)
        page.keyboard.press("Enter")
        page.locator(".chart .point").first.wait_for()
        page.evaluate("scrollTo(0, 0); document.querySelector('#storage').remove()")  # it names a temporary directory
        page.screenshot(path=ROOT / "docs/page.png")


def main() -> None:
    with TemporaryDirectory() as workspace:
        command = ["serve", ROOT / "examples/orders.csv", "--port", "0", "--workspace", workspace]
        with subprocess.Popen(
            [sys.executable, "-m", "funql_app", *command], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                take_screenshot(re.search(r"http://\S+", server.stdout.readline())[0])
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
