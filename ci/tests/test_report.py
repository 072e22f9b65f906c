"""The HTML report in a real browser."""

import base64
import json
import os
import shutil

import pytest
from conftest import wireproof
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

HOSTILE = "</td></script><img src=x onerror=\"document.title='owned'\">'{{id}} é#%41"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Two failures against a baseline, with a hostile name wherever a device's text goes."""
    folder = tmp_path_factory.mktemp("report")
    run = ["run", "roce/responder", "fabric", "--testbed", "model-roce", "--out"]
    wireproof(*run, folder / "before")
    wireproof(*run, folder, "--defect", "executes-duplicates", "--baseline", folder / "before")
    results = json.loads((folder / "results.json").read_text())
    results["devices"].append({"name": HOSTILE, "model": HOSTILE, "firmware": HOSTILE})
    failed = next(case for case in results["cases"] if case["verdict"] == "fail")
    results["cases"].append({**failed, "id": HOSTILE, "title": HOSTILE, "notes": [HOSTILE]})
    (folder / "results.json").write_text(json.dumps(results))
    assert wireproof("report", folder).returncode == 0
    return (folder / "report.html").as_uri(), results["cases"]


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    options = webdriver.ChromeOptions()
    for flag in ("headless disable-gpu disable-quic no-first-run disable-background-networking "
                 "disable-component-update disable-sync disable-dev-shm-usage no-proxy-server "
                 "window-size=1200,900").split():
        options.add_argument("--" + flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_argument(f"--user-data-dir={tmp_path_factory.mktemp('profile')}")
    options.ignore_local_proxy_environment_variables()
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def browser(chromium, page):
    chromium.get("about:blank")
    chromium.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "", "features": []})
    chromium.get(page[0])
    return chromium


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def shown(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        ".map(e => e.textContent)", selector)


def test_hostile_names_stay_text(browser):
    assert "owned" not in browser.title and not browser.find_elements(By.TAG_NAME, "img")
    assert shown(browser, "#devices td").count(HOSTILE) == 3
    assert browser.get_log("browser") == []
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_the_filter_and_the_search_narrow_the_cases(browser, page):
    ids = ".case > summary > :nth-child(2)"
    failed = [case["id"] for case in page[1] if case["verdict"] == "fail"]
    assert len(shown(browser, ids)) == len(page[1])
    find(browser, "button[value=fail]").click()
    assert shown(browser, ids) == failed
    find(browser, "#search").send_keys("rsp-06 ONERROR")
    assert shown(browser, ids) == shown(browser, "section h3 a") == [HOSTILE]
    assert find(browser, "#shown").text == f"1 of {len(page[1])} cases"


def test_every_link_leads_to_one_place(browser):
    links, ids = browser.execute_script(
        "return [[...document.querySelectorAll(`a[href^='#']`)].map(a => a.hash.slice(1)),"
        "[...document.querySelectorAll('[id]')].map(e => e.id)]")
    assert len(ids) == len(set(ids)) and set(links) <= set(ids) and len(set(links)) > 60


def test_a_link_opens_a_finding_that_was_filtered_away(browser, page):
    case = next(case for case in page[1] if case["verdict"] == "pass")
    find(browser, "button[value=fail]").click()
    browser.get(f"{page[0]}#{case['id']}/{case['findings'][0]['requirement']}")
    browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
    assert case["findings"][0]["observed"] in "".join(shown(browser, "tr:target"))


def test_the_coverage_counts_every_requirement_and_the_baseline_shows(browser):
    rules = json.loads(wireproof("list", "requirements", "--json").stdout)
    counts = [part.split(" ", 1) for part in shown(browser, ".coverage span")]
    assert sum(int(count) for count, _ in counts) == len(rules)
    assert ["2", "broken"] in counts and "RoCEv2" in shown(browser, ".coverage td")[0]
    srv6 = [rule for rule in rules if (rule["specification"], rule["level"]) == ("SRv6", "MUST")]
    assert any(f"{len(srv6)} not exercised" in row and "SRv6" in row
               for row in shown(browser, ".coverage tr"))
    assert "new failure" in find(browser, "#changes").text


def test_it_follows_the_readers_scheme_and_prints_light(browser):
    def is_dark(media=""):
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "media": media, "features": [{"name": "prefers-color-scheme", "value": "dark"}]})
        colour = find(browser, "body").value_of_css_property("background-color")
        return "255, 255, 255" not in colour

    assert not is_dark("print") and not shown(browser, "#search") and is_dark()
    assert base64.b64decode(browser.print_page()).startswith(b"%PDF")
    find(browser, "#theme").click()
    assert not is_dark()
