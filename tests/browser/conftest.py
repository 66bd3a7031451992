from contextlib import ExitStack
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from roadwatch.service import access
from tests.support.web import serving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def map_browser(launch_chromium):
    browser = launch_chromium()
    yield browser
    browser.close()


@pytest.fixture
def open_map(map_browser, sqlite_town):
    """Gives a page on `sqlite_town`, signed in by a link unless `key` says otherwise.

    The test fails if a page throws, breaks its content security policy or calls another host.
    """
    faults = []

    def open_page(view="", key=None, size=(1200, 640), before=None, **settings):
        town = replace(sqlite_town, settings=sqlite_town.settings.model_copy(update=settings))
        url = stack.enter_context(serving(town))
        screen = {"width": size[0], "height": size[1]}
        context = map_browser.new_context(viewport=screen, locale="en-GB", reduced_motion="reduce")
        page = stack.enter_context(context).new_page()
        page.set_default_timeout(60_000)
        allowed = (url, "blob:", "data:", town.settings.basemap.rpartition("/")[0] or url)
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(allowed) or faults.append(sent.url))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        if before:
            before(page)
        key = access.add_key(town, "engineer").key if key is None else key
        page.goto(f"{url}/#{f'key={key}&' if key else ''}{view}")
        return page

    with ExitStack() as stack:
        yield open_page
    assert faults == []
