"""Finding things on Duma's page, and checking where they are."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests import needs
from tests.duma.harness import PATIENCE, until

# Playwright's own clock cannot be taken out of a window again, and windows are shared.
MANUAL_CLOCK = """() => {
    const timers = new Map(), clearRealTimeout = clearTimeout;
    let now = 0, lastId = 1e6;
    window.setTimeout = (action, ms, ...values) => {
        timers.set(++lastId, { due: now + ms, run: () => action(...values) });
        return lastId;
    };
    window.clearTimeout = (id) => timers.delete(id) || clearRealTimeout(id);
    AbortSignal.timeout = (ms) => {
        const controller = new AbortController();
        setTimeout(() => controller.abort(), ms);
        return controller.signal;
    };
    window.letPass = (ms) => {
        now += ms;
        for (const [id, { due, run }] of timers) if (due <= now && timers.delete(id)) run();
    };
}"""


@contextmanager
def chromium():
    """Playwright occupies the thread's event loop, so no async test can run meanwhile."""
    options = needs.chromium()
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as browser:
        yield browser


def titles(page):
    return page.locator(".row .title")


def row(page, title):
    return page.locator(".row", has_text=title)


def go_to(page, title):
    row(page, title).click()
    showing(page, title)


def showing(page, title):
    expect(page.locator("#title")).to_have_text(title)
    expect(page.locator(".row[aria-selected=true] .title")).to_have_text(title)


def option(page, label):
    return page.get_by_role("checkbox", name=label, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def send_button(page):
    return button(page, "Send Response")


def text_box(page):
    return page.get_by_label("Your answer")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def resize(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    # The page hears of it only with the next frame.
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def centre_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def ticked(page):
    return page.locator("#options .option:has(:checked) span").all_text_contents()


def settle(page):
    """Waits until every control takes clicks."""
    page.wait_for_function("() => !document.querySelector('.unsteady')")


def stop_the_clock(page):
    """Until a reload, the page's timers then run only as far as `let_pass` takes them, however slow the machine."""
    settle(page)
    page.evaluate(MANUAL_CLOCK)


def let_pass(page, milliseconds):
    page.evaluate("ms => letPass(ms)", milliseconds)


def hold_next(page, url, method=None):
    """Keeps the next such request from Duma. Returns a function that waits for it, and gives its route."""
    held = []

    def handle(route):
        if held or method not in (None, route.request.method):
            route.fallback()
        else:
            held.append(route)

    # Not `times=1`: Playwright stops intercepting a moment after such a route is spent, even for a newer one.
    page.route(url, handle)
    return lambda: until(lambda: page.evaluate("0") or held, url)[0]  # Routes are handled only during a call.


def sends_of(page):
    """Returns a function that lists the text of each answer that the page has tried to send from now on."""
    page.evaluate(
        """() => {
            const original = fetch;
            window.sends = [];
            window.fetch = (url, options) => {
                if (url.endsWith("/response")) sends.push(JSON.parse(options.body).text_response);
                return original(url, options);
            };
        }"""
    )
    return lambda: page.evaluate("sends")


def is_uncovered(locator):
    """Whether its top and bottom edges are both on screen, with nothing drawn over them."""
    settle(locator.page)
    return locator.evaluate(
        """it => {
            const { left, width, top, bottom } = it.getBoundingClientRect();
            return [top + 2, bottom - 2].every(y => it.contains(document.elementFromPoint(left + width / 2, y)));
        }"""
    )
