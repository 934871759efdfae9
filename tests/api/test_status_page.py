import tarfile

import pytest
from farm_api.presets import all_examples
from playwright.sync_api import expect

from tests.api.browser import chromium, sign_in

MARKUP = '<img src=x onerror="document.title=1"> & <b>bold</b>'

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, live):
    """A page that must end with no console error, and with no request to another host."""
    live.director.plan()
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.errors = errors = []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: live.url in request.url or errors.append(request.url))
        yield page
        assert errors == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def state(page):
    return page.get_by_role("status", name="The job's state")


def test_a_job_goes_from_the_form_to_an_overlay_and_a_download(page, live):
    sign_in(page, live.url, live.token)
    expect(page.get_by_role("heading", level=1)).to_have_text("Idle")
    page.get_by_role("link", name="New job").click()
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("Images", exact=True).fill("60")
    page.get_by_label("Size", exact=True).fill("64x48")
    page.get_by_label("Depth", exact=True).check()
    page.get_by_label("Other fields").fill("pose:\n  yaw: [-10, 10]")
    button(page, "Render 4").click()
    expect(page.locator(".gallery img")).to_have_count(4)
    button(page, "Run a probe").click()
    expect(page.locator(".new-job .facts")).to_contain_text("USD")
    seed = int(page.get_by_label("Seed", exact=True).input_value())

    button(page, "Start job").dblclick()
    expect(state(page)).to_have_text("Succeeded")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    job, _probe, _preview = live.client.jobs().items
    assert (job.spec["seed"], job.spec["size"], job.spec["pose"]["yaw"]) == (seed, [64, 48], [-10, 10])

    expect(page.locator(".gallery img")).to_have_count(48)
    button(page, "Next").click()
    expect(page.locator(".gallery img")).to_have_count(12)
    button(page, "Open image 50").press("Enter")
    for layer in ("Mask", "Depth", "Landmarks"):
        page.get_by_role("checkbox", name=layer).check()
        expect(page.get_by_role("img", name=f"{layer} overlay")).to_be_visible()
    expect(page.locator(".stage circle")).to_have_count(70)
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("img", name="Image 51")).to_be_visible()
    page.keyboard.press("Escape")
    expect(button(page, "Open image 50")).to_be_focused()

    button(page, "Contents").click()
    expect(page.get_by_role("heading", name="Skin tone")).to_be_visible()
    with page.expect_download() as download:
        button(page, "Download").click()
    with tarfile.open(download.value.path()) as archive:
        assert len(archive.getnames()) == 60 * 5 + 2
    for section in ("Usage", "Jobs", "Overview"):
        page.get_by_role("link", name=section, exact=True).click()
        expect(page.get_by_text(MARKUP, exact=True).first).to_be_visible()


def test_a_running_job_is_paused_resumed_and_cancelled(page, live):
    live.director.plan(seconds=0.2)
    job = live.client.submit({"count": 1_000_000, "size": 16})
    sign_in(page, f"{live.url}/#/jobs/{job.id}", live.token)
    expect(page.locator(".gallery img").first).to_be_visible()
    button(page, "Pause").press("Enter")
    expect(state(page)).to_have_text("Paused")
    expect(button(page, "Resume")).to_be_focused()
    page.keyboard.press("Enter")
    expect(state(page)).to_have_text("Running")
    page.get_by_label("Go to image").fill("999999")
    page.keyboard.press("Enter")
    expect(page.get_by_text("999,984 to 999,999")).to_be_visible()
    button(page, "Cancel").click()
    button(page, "Cancel job").click()
    expect(state(page)).to_have_text("Cancelled")


def test_failures_show_their_logs_and_are_retried(page, live):
    live.director.plan(**{"raise": [[5, 2]]})
    job = live.finished(count=4, seed=5)
    sign_in(page, f"{live.url}/#/jobs/{job.id}/failures", live.token)
    expect(page.locator(".failure pre")).to_contain_text("Drawing image 2")
    live.director.plan()
    button(page, "Retry").click()
    expect(state(page)).to_have_text("Succeeded")


def test_a_budget_is_raised_from_the_page(page, live):
    job = live.finished(count=100, budget={"cost": 1e-9})
    sign_in(page, f"{live.url}/#/jobs/{job.id}", live.token)
    expect(page.locator(".notice")).to_contain_text(job.waiting.detail)
    button(page, "Budget").click()
    page.get_by_label("Money (USD)").fill("5")
    button(page, "Save").click()
    expect(state(page)).to_have_text("Succeeded")


def test_each_preset_submits_its_example(page, live):
    sign_in(page, f"{live.url}/#/new", live.token)
    sent = []
    page.route(
        "**/v1/jobs",
        lambda route: (sent.append(route.request.post_data_json), route.fulfill(json={"id": ""})),
    )
    for at, example in enumerate(all_examples(), start=1):
        page.get_by_role("link", name="New job").click()
        page.get_by_role("radio").nth(at).check()
        button(page, "Start job").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Jobs")
        assert example.fields.items() <= sent[-1].items()


def test_a_design_needs_no_count_and_cannot_be_extended(page, live):
    sign_in(page, f"{live.url}/#/new", live.token)
    page.get_by_label("Other fields").fill(
        "design: e×i\naxes: {expression: {count: 2}, illumination: {count: 3}}"
    )
    page.get_by_label("Images", exact=True).fill("")
    page.get_by_label("Size", exact=True).fill("32")
    button(page, "Start job").click()
    expect(state(page)).to_have_text("Succeeded")
    expect(page.locator(".gallery img")).to_have_count(6)
    expect(button(page, "Extend")).to_have_count(0)
    button(page, "Spec").click()
    expect(page.locator("pre")).to_contain_text("design: ExI")


def test_a_reader_on_a_phone_sees_all_and_changes_nothing(page, live):
    job = live.finished(count=2, name="long-name-" * 20)
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(page, live.url, live.client.tokens.create("visitor", "read").secret)
    for view, text in {"": "Latest jobs", "usage": "Rate card", f"jobs/{job.id}": "Download"}.items():
        page.goto(f"{live.url}/#/{view}")
        expect(page.get_by_text(text)).to_be_visible()
        assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    expect(button(page, "Delete").or_(page.get_by_role("link", name="New job"))).to_have_count(0)

    live.client.tokens.revoke("visitor")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    page.errors[:] = [error for error in page.errors if "401" not in error]


def test_the_page_says_when_the_farm_is_gone_and_recovers(page, live):
    sign_in(page, live.url, live.token)
    live.stop()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    live.options = ["--no-dispatcher"]
    live.start()
    expect(page.get_by_role("heading", level=1)).to_have_text("Stopped")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]
