"""The picture. Where Chromium or Chrome is installed, the page is also opened and used."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import tfgraph as tg

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
MARKUP = "</script><img src=x onerror=window.injected=1><!-- {{script}} &amp; \u2028"
HARNESS = """<script>
const shown = () => [...document.querySelectorAll("#scene text")].map((text) => text.textContent);
const press = (element) => element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
const type = (text) => { $("search").value = text; $("search").dispatchEvent(new Event("input")); };
let answer;
try { answer = (() => { STEPS })(); } catch (error) { answer = String(error); }
document.body.appendChild(document.createElement("output")).textContent = JSON.stringify(answer);
</script>"""


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def page_of(value):
    return html.unescape(
        re.fullmatch(r'<iframe sandbox="allow-scripts" [^<>]* srcdoc="([^"<>]*)"></iframe>', value._repr_html_())[1]
    )


@pytest.fixture
def browse(tmp_path):
    """Runs some JavaScript in a page, and gives what it returns."""
    if BROWSER is None:
        pytest.skip("needs Chromium")

    def run(page, steps):
        (path := tmp_path / "browsed.html").write_text(page + HARNESS.replace("STEPS", steps), "utf-8")
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        options = ["--headless", "--no-sandbox", "--disable-gpu", *offline, f"--user-data-dir={tmp_path / 'profile'}"]
        dom = subprocess.run([BROWSER, *options, "--dump-dom", path.as_uri()], capture_output=True, timeout=120).stdout
        return json.loads(html.unescape(re.search("<output>(.*)</output>", dom.decode())[1]))

    return run


def chain(names):
    typed = 'attr { key: "T" value { type: DT_FLOAT } }'
    nodes = ['node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }']
    nodes += [
        f'node {{ name: "{name}" op: "Sin" input: "{source}" {typed} }}' for source, name in zip(["x", *names], names)
    ]
    Path("chain.pbtxt").write_text("\n".join(nodes), "utf-8")
    return "chain.pbtxt"


def test_the_page_stands_alone(tfgraph, examples):
    page = tfgraph("view", examples / "digits_model", "--shape", "image=5,8,8", "-o", "-").out
    assert not re.search(r"https?://|\bsrc=|\bhref=|@import", page)
    [convolution] = [box for box in data_of(page)["boxes"] if box["op"] == "Conv2D"]
    assert (convolution["scope"], convolution["results"]) == (["sequential", "conv2d"], ["float32 [5, 8, 8, 16]"])
    assert (convolution["kind"], convolution["attributes"]["padding"]) == ("device", "SAME")


def test_search_and_clicks(tfgraph, examples, browse):
    steps = """
        press($("collapse"));
        const closed = shown();
        press(document.querySelector(".closed > rect"));
        const opened = shown();
        type("maxpool");
        press(document.querySelector("#matches button"));
        return [closed, opened, document.querySelector(".selected text").textContent, $("details").innerText];"""
    closed, opened, selected, details = browse(tfgraph("view", examples / "digits_model", "-o", "-").out, steps)
    assert "+ sequential" in closed
    assert "+ conv2d" in set(opened) - set(closed)
    assert selected == "MaxPool"
    assert re.search(r"ksize\s+\[1, 2, 2, 1\]", details)


def test_names_stay_text(tfgraph, browse):
    page = tfgraph("view", chain([MARKUP, f"{MARKUP}/b"]), "-o", "-").out
    assert "<img" not in page
    steps = """
        type("onerror");
        press(document.querySelector("#matches button"));
        return [document.images.length, "injected" in window, $("details").textContent];"""
    images, injected, details = browse(page, steps)
    assert (images, injected) == (0, False)
    assert MARKUP in details


def test_a_large_graph_opens_as_an_overview(tfgraph, browse):
    layers = [
        f"net/stage{a}_block{b}_layer{c}/op{d}" for a in range(4) for b in range(5) for c in range(9) for d in "abc"
    ]
    page = tfgraph("view", chain(layers + [f"flat{index}" for index in range(500)]), "-o", "-").out
    steps = """
        const first = document.querySelectorAll("#scene rect").length;
        press($("expand"));
        return [first, shown()];"""
    first, expanded = browse(page, steps)
    assert first < 30
    assert expanded.count("Sin") == len(layers) + 500
    assert any(text.endswith("stage2_block3_*") for text in expanded)


@tg.host
def on_host(x):
    return x + 1


@tg.function(copies="ignore")
def round_trip(x):
    while x.sum() < 100:
        x = x * 2
    return tg.tanh(on_host(x))


def test_an_extraction_shows_its_transfers(browse):
    extraction = round_trip.extract(tg.ones([2]))
    page = page_of(extraction)
    transfers = [(box["op"], box["source"]) for box in data_of(page)["boxes"] if box["kind"] == "transfer"]
    assert transfers == [(t.direction.replace("_", " "), f"{t.file}:{t.line}") for t in extraction.transfers]
    steps = """return [shown(), ...["host", "device"].map((kind) =>
        getComputedStyle(document.querySelector(`.box.${kind} > rect`)).stroke)];"""
    shown, host, device = browse(page, steps)
    assert {"to host", "While", f"test_view.py:{extraction.transfers[0].line}"} <= set(shown)
    assert host != device


def test_traces_and_models_draw_themselves(examples):
    trace = tg.trace(lambda x: tg.tanh(x) + 1, tg.TensorSpec([2]))
    assert [box["op"] for box in data_of(page_of(trace))["boxes"]] == ["input", "Tanh", "AddV2", "output"]
    assert "Softmax" in page_of(tg.load(examples / "digits_model"))
