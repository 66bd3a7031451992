from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from roadwatch.service import access
from tests.support.phones import Phone, write_camera_file
from tests.support.pictures import road_picture
from tests.support.web import serving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def browser(launch_chromium, tmp_path_factory):
    """Its camera shows a pothole."""
    film = write_camera_file(tmp_path_factory.mktemp("camera") / "road.y4m", road_picture())
    camera = "--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={film}"
    with closing(launch_chromium(*camera)) as launched:
        yield launched


@pytest.fixture
def open_phone(browser, sqlite_town, server):
    """Gives a phone that has scanned an invite. The test fails as `open_map`'s does."""
    phones = []

    def scan(invite=None, url=server, **options):
        invite = access.add_invite(sqlite_town).code if invite is None else invite
        phones.append(Phone(browser, url, invite, **options))
        return phones[-1]

    yield scan
    for phone in phones:
        phone.context.close()
    assert [error for phone in phones for error in phone.errors] == []


@pytest.fixture
def open_map(browser, sqlite_town):
    """Gives a page on `sqlite_town`, signed in by a link unless `key` says otherwise.

    The test fails if a page throws, breaks its content security policy or calls another host.
    With no GPU each pixel is dear, so only a test that reads colours needs a `scale` of 1.
    """
    faults = []

    def open_page(view="", key=None, size=(1200, 640), scale=0.5, before=None, **settings):
        town = replace(sqlite_town, settings=sqlite_town.settings.model_copy(update=settings))
        url = stack.enter_context(serving(town))
        screen = {"width": size[0], "height": size[1]}
        context = browser.new_context(
            viewport=screen, device_scale_factor=scale, locale="en-GB", reduced_motion="reduce"
        )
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
