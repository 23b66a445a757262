"""The page, in Chromium at desktop and phone width and in Firefox, against a real `funql serve`."""

import csv
import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import openpyxl
import pytest
from conftest import ROOT, write_workbook
from engines import report_missing
from playwright.sync_api import expect, sync_playwright
from websockets.sync.client import connect

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
VIEWPORTS = {"desktop": {"width": 1300, "height": 800}, "phone": {"width": 380, "height": 700}}
LETTER = "Dear Sam,\n\nThank you for the figures, which came on Monday. We will look at them soon.\n\nYours,\nAlex\n"


@contextmanager
def run_server(directory, *arguments):
    options = ["--port", "0", "--examples", directory / "kept.jsonl", "--workspace", directory / "workspace"]
    command = [sys.executable, "-m", "funql_app", "serve", *arguments, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
        assert server.stderr.read() == ""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def url(directory):
    with run_server(directory) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or report_missing("chromium is not on the PATH")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE_FLAGS)


@pytest.fixture(params=VIEWPORTS)
def page(request, browser, url):
    page, errors = browser.new_page(viewport=VIEWPORTS[request.param]), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on(
        "request",
        lambda sent: re.match(r"(blob:)?http://127\.0\.0\.1:|file:|blob:null", sent.url) or errors.append(sent),
    )
    page.goto(url)
    expect(page.get_by_role("button", name="orders.csv", exact=True)).to_be_visible()
    yield page
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.close()
    assert errors == []


desktop_only = pytest.mark.parametrize("page", ["desktop"], indirect=True)


def upload_file(page, content, name="mine.csv"):
    page.set_input_files("#files", {"name": name, "mimeType": "text/csv", "buffer": content.encode()})


def open_table(page, content):
    upload_file(page, content)
    expect(page.locator("#suggestions button").first).to_be_visible()


def open_orders(page):
    open_table(page, (ROOT / "examples/orders.csv").read_text())


def ask_question(page, question):
    count = page.locator("article").count()
    page.fill("#question", question)
    page.keyboard.press("Enter")
    entry = page.locator("article").nth(count)
    expect(entry.locator(".reading")).not_to_be_empty()
    return entry


def type_form(entry, form):
    entry.locator(".editing").evaluate("element => element.open = true")
    entry.get_by_label("Form", exact=True).fill(form)


def run_form(page, form, question="how many rows are there?"):
    entry = ask_question(page, question)
    type_form(entry, form)
    with page.expect_response("**/result"):
        page.keyboard.press("Enter")
    expect(entry).not_to_have_attribute("aria-busy", "true")
    return entry


def download_file(page, button):
    with page.expect_download() as event:
        button.click()
    return event.value.suggested_filename, event.value.path()


def open_data_panel(page):
    page.locator("#data").evaluate("element => element.open = true")


@desktop_only
def test_from_an_example_to_the_rows_behind_a_figure_by_keyboard(page):
    def tab_to(locator, key="Tab"):
        for _ in range(60):
            if locator.evaluate("element => element === document.activeElement"):
                return page.keyboard.press("Enter")
            page.keyboard.press(key)
        raise AssertionError(f"the keyboard does not reach {locator}")

    tab_to(page.get_by_role("button", name="orders.csv", exact=True))
    expect(page.locator("#question")).to_be_focused()
    page.keyboard.type("total qty by categ")
    expect(page.get_by_role("option", name="category")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("article h2")).to_have_text("total qty by category")
    tab_to(page.locator("article tbody button").first, "Shift+Tab")
    expect(page.locator("#rows h2")).to_have_text("Tools: 3 rows")
    page.keyboard.press("Escape")
    tab_to(page.locator("article th button").last, "Shift+Tab")
    expect(page.locator("article tbody tr").first).to_have_text("Kitchen31")


def test_a_thread_and_its_suggestions_survive_reload_and_back(page):
    open_orders(page)
    suggestions = page.locator("#suggestions button").all_inner_texts()
    page.locator("#suggestions button").first.click()
    expect(page.locator("article .chart svg").first).to_be_visible()
    expect(ask_question(page, "total qty for Germany").locator(".value")).to_have_text("31")
    page.reload()
    page.get_by_role("link", name="funql", exact=True).click()
    expect(page.locator("#welcome")).to_be_visible()
    page.go_back()
    expect(page.locator("article h2")).to_have_text([suggestions[0], "total qty for Germany"])
    expect(page.locator("article .value")).to_have_text("31")
    expect(page.locator("#suggestions button")).to_have_text(suggestions)


def test_many_groups_get_a_chart_and_a_table_in_which_cells_stay_text(page):
    cell = "<a href=//x.test><img src=x onerror=alert(1)>"
    open_table(page, "name,year,n\n" + "".join(f"{cell}{i},{1950 + i % 53},{i - 40}\n" for i in range(90)))
    bars = run_form(page, "by(n.sum, group(name, all))")
    expect(bars.locator(".chart .point")).to_have_count(30)
    expect(bars.locator(".chart")).to_contain_text("Showing the 30 largest of 90")
    expect(bars.locator(".ytick").first).to_contain_text("<a href=")
    expect(bars.locator("tbody tr")).to_have_count(90)
    expect(page.locator("article a, article img")).to_have_count(0)
    lines = run_form(page, "by(n.sum, group(year, all))")
    expect(lines.locator(".chart .js-line")).to_have_count(1)
    assert download_file(page, lines.get_by_role("button", name="PNG"))[1].read_bytes().startswith(b"\x89PNG")


def test_controls_use_the_form_on_screen_and_errors_are_in_view(page, directory):
    open_orders(page)
    entry = run_form(
        page, "by(qty.sum, group(order_id, all))", question := f"my two best, {page.viewport_size['width']}"
    )
    type_form(entry, "custmer(all)")
    page.keyboard.press("Enter")
    expect(entry.get_by_role("alert")).to_contain_text("did you mean 'customer'")
    expect(entry.get_by_role("alert")).to_be_in_viewport(ratio=0.9)
    type_form(entry, "customer(top(qty.sum, 2, group(customer, all)))")
    name, path = download_file(page, entry.get_by_role("button", name="CSV"))
    assert name.startswith("my two best")
    assert path.read_text("utf-8-sig") == "customer,total qty\nHeron Foods,20\nOtter Supply,18\n"
    type_form(entry, "card(all)")
    entry.get_by_role("button", name="This is right").dblclick()
    expect(entry.get_by_role("status")).to_contain_text("Saved")
    (line,) = (line for line in (directory / "kept.jsonl").read_text().splitlines() if question in line)
    assert '"form": "card(all)"' in line


@desktop_only
def test_a_vague_question_offers_readings_and_a_term(page):
    open_orders(page)
    entry = ask_question(page, "the top bulkiness thing")
    expect(entry.locator(".value")).to_have_text(re.compile("not sure|no answer"))
    expect(entry.locator(".reading")).not_to_contain_text("confidence")
    type_form(entry, "sum(weight_g(all))")
    page.keyboard.press("Enter")
    entry.get_by_label("When I say").fill("bulkiness")
    entry.get_by_role("button", name="Save the term").click()
    expect(entry.get_by_role("status")).to_contain_text("glossary.toml")
    expect(ask_question(page, "total bulkiness").locator(".value")).to_have_text("44,600")


def test_a_refused_upload_leaves_the_open_table_whose_dates_are_then_chosen(page):
    open_table(page, "day,n\n03/04/2023,1\n04/05/2023,20\n")
    for content, name in ((LETTER, "letter.txt"), ('<svg xmlns="http://www.w3.org/2000/svg">\n<g/>\n</svg>', "a.svg")):
        upload_file(page, content, name)
        expect(page.locator("#alert")).to_contain_text(name)
        expect(page.locator("#alert")).to_be_in_viewport()
    page.fill("#question", "total n in April 2023")
    page.keyboard.press("Enter")
    page.locator("#pending").get_by_role("button", name="Month first").click()
    expect(page.locator("article .value")).to_have_text("20")
    open_data_panel(page)
    page.get_by_text("Reading options").click()
    page.select_option("[name=dates]", "day-first")
    page.get_by_role("button", name="Read again").click()
    expect(page.locator("article .value")).to_have_text("1")


def test_a_long_table_marks_its_totals_and_pages_without_skipping(page):
    header = "How often in the last twelve months have you ordered from this shop or any of its branches"
    open_table(page, f"name,{header}\n" + "".join(f"n{i},1\n" for i in range(250)) + "Total,250\n")
    open_data_panel(page)
    page.get_by_role("button", name="Show the rows").click()
    expect(page.locator("#rows thead th").last).to_have_attribute("title", header)
    list_visible = """() => {
        const grid = document.querySelector("#rows .grid"), top = grid.querySelector("th").getBoundingClientRect().bottom;
        const isVisible = (box) => box.top >= top - 1 && box.bottom <= grid.getBoundingClientRect().top + grid.clientHeight + 1;
        return [...grid.querySelectorAll("tbody tr")].filter((row) => isVisible(row.getBoundingClientRect())).map((row) => row.sectionRowIndex);
    }"""  # noqa: E501
    seen = set()
    for _ in range(200):
        seen.update(page.evaluate(list_visible))
        if 250 in seen:
            break
        page.keyboard.press("PageDown")
        page.wait_for_timeout(20)
    assert seen == set(range(251))
    expect(page.locator("#rows tr.total th")).to_have_text("total 251")


@desktop_only
def test_a_served_workbook_offers_its_sheets_and_a_restart_loses_nothing(page, tmp_path):
    sheets = {"North": [["item", "qty"], ["a", 2], ["b", 3]], "South": [["item", "qty"], ["a", 40], ["b", 1]]}
    (path := tmp_path / "book.xlsx").write_bytes(write_workbook(sheets))
    with run_server(tmp_path, path) as address:
        page.goto(address.partition("?")[0])
        expect(page.locator("#alert")).to_contain_text("token")
        page.goto(address)
        for sheet in ("north", "south"):
            page.get_by_label("Ask about").select_option(sheet)
            ask_question(page, "total qty")
    with run_server(tmp_path, path) as address:
        page.goto(address)
        expect(page.locator("article .value")).to_have_text(["5", "41"])
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete book.xlsx").click()
        expect(page.locator("#welcome")).to_be_visible()
    assert (path.exists(), list(tmp_path.rglob("thread.json"))) == (True, [])


def test_a_question_follows_the_last_answer_or_a_picked_one(page):
    open_orders(page)
    first = ask_question(page, "total qty of Kitchen orders")
    expect(ask_question(page, "and Garden?").locator(".value")).to_have_text("24")
    expect(ask_question(page, "how many different customers are there?").locator(".value")).to_have_text("5")
    page.reload()
    first.get_by_role("button", name="Follow up").click()
    expect(page.locator("#following")).to_contain_text("total qty of Kitchen orders")
    entry = ask_question(page, "and Tools?")
    expect(entry.locator(".value")).to_have_text("8")
    expect(entry.locator(".follows")).to_have_text("After: total qty of Kitchen orders")


@desktop_only
def test_a_quarterly_review_is_saved_and_rerun_on_changed_data(page, shared, cli, tmp_path):
    data = shutil.copytree(
        shared / "data/review/tables/northwind", tmp_path / "northwind", copy_function=shutil.copyfile
    )
    page.set_input_files("#files", list(data.iterdir()))
    expect(page.locator("#tables .keys")).to_contain_text("orders.customerid -> customers.customerid")
    expect(ask_question(page, "How many orders were there in 1997?").locator(".value")).to_have_text("408")
    form = "by(sum(unitprice * quantity), group(orderid.orderdate.year_quarter, order_details))"
    expect(run_form(page, form, "Revenue by quarter").locator(".chart .js-line")).to_have_count(1)
    ask_question(page, "Which ship country has the highest total freight?")
    _, report = download_file(page, page.get_by_role("button", name="Report file"))
    with (data / "orders.csv").open("a", newline="") as file:
        csv.writer(file).writerow([20000, "VINET", 5, *["1997-03-01 00:00:00.000"] * 3, 3, 99999, *"abcde", "Norway"])
    for name in ("review.xlsx", "review.html"):
        assert cli("report", report, data, "--out", tmp_path / name)[0] == 0
    _, orders, _, freight = (list(sheet.values) for sheet in openpyxl.load_workbook(tmp_path / "review.xlsx"))
    assert (orders[1], freight[1][0]) == ((409,), "Norway")
    page.goto((tmp_path / "review.html").as_uri())
    expect(page.locator("section .js-line")).to_have_count(1)


@desktop_only
@pytest.mark.parametrize("name", ["orders.xlsx", "orders.xls", "orders.ods", "orders.csv"])
def test_a_file_that_libreoffice_saved_gives_the_same_chart(page, name):
    page.set_input_files("#files", ROOT / "tests/libreoffice" / name)
    page.get_by_role("button", name="Total qty by month of order date").click()
    expect(page.locator("article tbody tr")).to_have_text(["2024-0114", "2024-0220", "2024-0316", "2024-0413"])


FIREFOX_SCRIPT = """(async () => {
    const waitFor = async (selector) => {
        while (!document.querySelector(selector)) await new Promise((resolve) => setTimeout(resolve, 50));
        return document.querySelector(selector);
    };
    (await waitFor("#examples button:last-child")).click();
    await waitFor("#suggestions button");
    document.querySelector("#question").value = "total qty by category";
    document.querySelector("#composer").requestSubmit();
    await waitFor(".chart .point");
    (await waitFor("article tbody button")).click();
    await waitFor("#rows[open]");
    const barCount = document.querySelectorAll(".chart .point").length;
    return `${barCount} bars, ${document.querySelector("#rows h2").textContent}`;
})()"""


def test_the_page_works_in_firefox(url, tmp_path):
    """Playwright drives only its own build of Firefox, so this speaks WebDriver BiDi."""
    path = shutil.which("firefox-esr") or shutil.which("firefox") or report_missing("Firefox is not on the PATH")
    command = [path, "--headless", "--no-remote", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as firefox:
        try:
            address = next(match[0] for line in firefox.stderr if (match := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None) as socket:

                def send_command(method, **parameters):
                    socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
                    return json.loads(socket.recv(timeout=90))["result"]

                send_command("session.new", capabilities={})
                context = send_command("browsingContext.create", type="tab")["context"]
                send_command("browsingContext.navigate", context=context, url=url, wait="complete")
                target = {"context": context}
                reply = send_command("script.evaluate", expression=FIREFOX_SCRIPT, target=target, awaitPromise=True)
        finally:
            firefox.terminate()
    assert reply["result"]["value"] == "3 bars, Tools: 3 rows"
