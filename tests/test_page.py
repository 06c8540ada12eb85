"""The page in Chromium, and its API."""

import csv
import re
import shutil
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from browser import ROOT, chromium, running_app, upload
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import Error, expect

from nar.decoding.vocabulary import split_words
from nar.page import measure, uploads
from nar.page.draw import draw
from nar.page.examples import ASSETS

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def address():
    with running_app() as (address, _):
        yield address


@pytest.fixture(scope="module")
def browser():
    try:
        with chromium() as browser:
            yield browser
    except Error as error:
        if "Executable doesn't exist" not in error.message:
            raise
        pytest.skip("needs Chromium: run `playwright install chromium`")


@pytest.fixture
def visit(browser, address):
    """Opens the page as a new visitor. No visit may log an error or ask another host for anything."""
    faults, pages = [], []

    def open_page(width=1440, **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.route(
            lambda url: not url.startswith(address), lambda route: (faults.append(route.request.url), route.abort())
        )
        page.goto(address)
        expect(page.locator("#caption .answer")).to_contain_text("coffee")
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def expect_queries(page, count):
    expect(page.locator("#caption .frame")).to_have_count(count)
    expect(page.locator("#caption .queries .query")).to_have_count(count)


def test_an_upload_is_captioned_and_explained(visit, captioner, cat):
    page, caption = visit(), captioner.caption(cat)
    upload(page, cat)
    expect(page.locator("#caption .answer")).to_have_text(caption.text)
    expect(page.locator("#caption .word:not(:empty)")).to_have_text(split_words(caption.text))
    expect(page.locator("#caption .arithmetic")).to_have_text("100 tokens \u00d7 0.2 = 20 queries")
    expect(page.locator("#caption .overruled")).to_have_count(sum(frame.overruled for frame in caption.frames))
    twin = captioner.caption(cat, decoder="autoregressive", beam=1)
    expect(page.locator("#caption .lane .said").last).to_have_text(twin.text.lower())
    expect(page.locator("#caption .passes i")).to_have_count(1 + len(twin.passes_ms))
    expect(page.locator("#caption-rates .said").first).to_have_text(captioner.caption(cat, 0.04).text)

    first_shown = page.locator("#caption .frame.shown").get_attribute("data-patch")
    expect(page.locator("#caption .queries .shown")).to_have_attribute("data-patch", first_shown)
    page.locator("#caption .frame").nth(0).hover()
    page.locator("#caption .frame").nth(5).hover()
    expect(page.locator(".inspector")).to_contain_text("Frame 6")
    expect(page.locator(".inspector li > :first-child")).to_have_text(
        [token for token, _ in caption.frames[5].likeliest]
    )
    expect(page.locator("#caption .queries .shown")).to_have_attribute("data-patch", str(caption.frames[5].patch))
    page.locator("#caption .frame").nth(1).focus()
    page.keyboard.press("Tab")
    expect(page.locator(".inspector")).to_contain_text("Frame 3")

    page.get_by_role("button", name="Replay").click()
    assert page.evaluate("document.querySelector('#caption .race').getAnimations({subtree: true}).length") > 5
    page.get_by_label("Beam 3").check()
    expect(page.locator("#caption .lane").last).to_contain_text("beam 3")
    page.get_by_label("Search").uncheck()
    expect(page.locator("#caption .answer")).to_have_text(captioner.caption(cat, beam=1).text)
    expect(page.locator("#caption .overruled")).to_have_count(0)


def test_the_slider_works_by_keyboard_and_by_mouse(visit):
    page = visit()
    slider = page.locator("#ds-rate input[type=range]")
    slider.press("ArrowRight")
    expect_queries(page, 21)
    slider.press("Home")
    expect_queries(page, 1)
    expect(page.locator("#caption .notice")).to_contain_text("Too few frames")
    box = slider.bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 20, box["y"], steps=10)
    page.mouse.up()
    expect_queries(page, 100)
    expect(page.locator("#caption .notice")).to_have_count(0)


def test_classify_and_the_measured_plots(visit, cat):
    page = visit()
    upload(page, cat)
    page.get_by_role("tab", name="Classify").click()
    expect(page.locator("#classify .answer")).to_have_text("cat")
    expect(page.locator("#classify .known")).to_contain_text("airplane, automobile")
    expect(page.locator("#class-rates .rate")).to_have_count(6)
    expect(page.locator("#class-map")).to_contain_text("t-SNE")
    page.get_by_label("Small ViT", exact=True).check()
    expect(page.locator("#classify .arithmetic")).to_contain_text("64 tokens")
    page.get_by_role("tab", name="How it works").click()
    expect(page.locator("#plots svg").first).to_contain_text("autoregressive, beam 3")


def test_a_broken_file_gets_a_message_and_the_page_goes_on(visit, tmp_path, cat):
    page = visit()
    (tmp_path / "broken.jpg").write_text("no picture")
    upload(page, tmp_path / "broken.jpg")
    expect(page.locator("#caption [role=alert]")).to_contain_text("not a JPEG")
    upload(page, cat)
    expect(page.locator("#caption .answer")).to_contain_text("cat")


def test_a_picture_can_be_pasted(visit, cat):
    page = visit()
    script = """bytes => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(bytes)], "image.jpg", {type: "image/jpeg"}));
        document.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
    }"""
    page.evaluate(script, list(cat.read_bytes()))
    expect(page.locator("#caption .answer")).to_contain_text("cat")


def test_two_visitors_keep_their_own_pictures(visit, cat):
    first, second = visit(), visit()
    upload(first, cat)
    expect(first.locator("#caption .answer")).to_contain_text("cat")
    second.locator("#picker .gallery-item").nth(3).click()
    expect(second.locator("#caption .answer")).to_contain_text("flower")
    for page, subject in ((first, "cat"), (second, "flower")):
        page.locator("#ds-rate input[type=range]").press("ArrowRight")
        expect_queries(page, 21)
        expect(page.locator("#caption .answer")).to_contain_text(subject)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_phone_never_scrolls_sideways(visit, scheme):
    page = visit(390, color_scheme=scheme, has_touch=True)
    page.locator("#ds-rate input[type=range]").press("End")
    expect_queries(page, 100)
    page.locator("#caption .frame").nth(9).tap()
    expect(page.locator(".inspector")).to_contain_text("Frame 10")
    assert (
        page.evaluate("Math.max(...[...document.querySelectorAll('.nar *')].map(e => e.getBoundingClientRect().right))")
        <= 390
    )


def test_batch_gives_a_gallery_and_downloads(visit, tmp_path, cat):
    page = visit()
    Image.open(ASSETS / "flower.jpg").save(tmp_path / "cat.png")
    (tmp_path / "bad.png").write_text("junk")
    page.get_by_role("tab", name="Batch").click()
    page.locator("#batch-files input[type=file]").set_input_files([cat, tmp_path / "cat.png", tmp_path / "bad.png"])
    expect(page.locator("#batch")).to_contain_text("2 of 3 pictures")
    downloads = []
    for name in ("Download CSV", "Download a zip"):
        with page.expect_download() as download:
            page.get_by_text(name).click()
        downloads.append(download.value.path())
    rows = list(csv.DictReader(downloads[0].read_text(encoding="utf-8-sig").splitlines()))
    assert [(row["path"], bool(row["error"])) for row in rows] == [
        ("cat.jpg", False),
        ("cat.png", False),
        ("bad.png", True),
    ]
    assert b"flower" in zipfile.ZipFile(downloads[1]).read("cat.png.txt")


def test_the_api_answers_plain_json_and_hides_the_rest(address, captioner, cat, tmp_path):
    client = Client(address, verbose=False, analytics_enabled=False)
    assert set(client.view_api(return_format="dict")["named_endpoints"]) == {"/caption", "/classify"}
    answer = client.predict(handle_file(cat), api_name="/caption")
    assert answer["caption"] == captioner.caption(cat).text and answer["timings"]["decoder_ms"] > 0
    assert client.predict(handle_file(cat), 0.04, api_name="/caption")["caption"] == captioner.caption(cat, 0.04).text
    assert client.predict(handle_file(shutil.copy(cat, tmp_path / "no-suffix")), api_name="/classify")["label"] == "cat"
    with pytest.raises(AppError, match="not a JPEG"):
        client.predict(handle_file(__file__), api_name="/caption")


@pytest.mark.parametrize(
    "path", [ROOT / "pyproject.toml", ROOT / "weights" / "vit" / "config.json", Path(sys.executable)]
)
def test_the_server_hands_out_no_other_file(address, path):
    with pytest.raises(HTTPError, match="403"):
        urlopen(f"{address}/gradio_api/file={path.as_posix()}")


def test_old_uploads_are_deleted_and_the_examples_stay(tmp_path, monkeypatch):
    upload, example = tmp_path / "1" / "mine.jpg", tmp_path / "example.jpg"
    upload.parent.mkdir(), upload.touch(), example.touch()
    names = {str(upload), str(example)}
    page = SimpleNamespace(blocks={0: SimpleNamespace(keep_in_cache={str(example)})}, temp_file_sets=[names])
    uploads.sweep(page)
    assert upload.exists()
    monkeypatch.setattr(uploads, "KEEP_SECONDS", -1)
    uploads.sweep(page)
    assert list(tmp_path.iterdir()) == [example] and names == {str(example)}


def test_words_and_names_stay_text(captioner, classifier, cat):
    attack, encoding = '"><img src=x onerror=alert(1)>', captioner.encode(cat)
    caption, result = captioner.caption(encoding), classifier.classify(encoding)
    frames = tuple(replace(frame, token=attack, likeliest=((attack + "!", 1.0),)) for frame in caption.frames)
    caption, config = replace(caption, text=attack, frames=frames), replace(classifier.config, outputs=(attack,))
    views = [
        draw("caption.main", measure.CaptionRun(0.2, caption, captioner.attention(encoding), caption, 1), config),
        draw("caption.rates", {0.2: caption}, config),
        draw("classify.main", replace(result, label=attack, probabilities={attack: 1.0}), config, 0.1, ""),
        draw("batch.gallery", [{"path": attack, "error": attack}], 1.0),
    ]
    assert all("&lt;img" in view and not re.search("<img", view) for view in views)
