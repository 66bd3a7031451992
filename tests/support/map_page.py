"""Looks at the engineer's map as its user does."""

import io

from PIL import Image


def drawn(page):
    page.wait_for_selector(".surface[aria-busy=false]")


def middle(page):
    box = page.locator(".surface").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def colour_at(page, right=0, down=0):
    """Of the pixel that far from the middle of the map, as "#rrggbb"."""
    x, y = middle(page)
    shot = page.screenshot(clip={"x": x + right, "y": y + down, "width": 1, "height": 1})
    return "#" + bytes(Image.open(io.BytesIO(shot)).convert("RGB").getpixel((0, 0))).hex()


def listed(page):
    """The ids in the list beside the map."""
    return page.locator("[data-site]").evaluate_all("all => all.map(row => +row.dataset.site)")


def panel(page):
    return page.get_by_role("complementary", name="Site")


def answer(page, verb, **fields):
    """Fills in the dialog that is open, by the start of each label, and sends it."""
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        control = dialog.get_by_label(label)
        is_select = control.evaluate("control => control.tagName") == "SELECT"
        (control.select_option if is_select else control.fill)(value)
    dialog.get_by_role("button", name=verb).click()
