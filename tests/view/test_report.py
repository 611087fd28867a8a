import base64
import html
import importlib
import io
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
import sympy as sp
from fontTools.ttLib import TTFont
from matplotlib.figure import Figure
from scipy.optimize import brentq

import powervars as pv
from powervars.plot.labels import amount
from powervars.view.report.mathematics import typeset

EXAMPLES = Path(__file__).parents[2] / "examples"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.source, self.tags, self.attributes = path, path.read_text(encoding="utf-8"), [], []
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def __getitem__(self, anchor):
        return words(re.search(f'<section id="{anchor}">(.*?)</section>', self.source, re.S)[1])

    def highlight(self, name):
        return float(re.search(f"<dt>{name}</dt><dd>([^ <]*)", self.source)[1])


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Every figure is made, but only rendered if `pictures` are asked for, since that is most of the time."""

    def write(model, pictures=False, **options):
        with monkeypatch.context() as patch:
            if not pictures:
                patch.setattr(Figure, "savefig", lambda _, file, **__: file.write("<svg></svg>"))
            model.report(tmp_path / "report.html", **options)
        return Page(tmp_path / "report.html")

    return write


def oscillator(m=2, k=50, b=4, force=10):
    parts = pv.Mass("m", "a", m), pv.Spring("k", "a", "0", k), pv.Damper("b", "a", "0", b)
    return pv.Model("oscillator").add(pv.ForceSource("F", "a", "0", force), *parts).output("x", "k.position")


@pytest.fixture(scope="module")
def needle():
    return pv.read_data(EXAMPLES / "galvanometer_synthetic.csv")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, needle):
    path = tmp_path_factory.mktemp("report") / "galvanometer.html"
    pv.load(EXAMPLES / "galvanometer.toml").report(path, data=needle, fit=["b"])
    return Page(path)


def test_figures_match_the_closed_forms(report):
    page = report(oscillator(), pictures=True)
    assert "50 N/m" in page.source.partition("<svg")[2].partition("</svg>")[0], "The schematic comes first."
    assert (page.highlight("Natural frequency"), page.highlight("Damping ratio")) == (5, 0.2)
    assert page.highlight("Overshoot of x") == round(100 * np.exp(-np.pi * 0.2 / np.sqrt(0.96)), 1)
    assert "−1 ± 4.899j" in page["poles"]
    assert "0.5 s 2 + 2 s + 25" in page["transfer-function"]
    assert "k k 50 N/m" in page["parameters"]
    assert "from 0 s to 6 s" in page["time-response"]
    supplied = float(re.search(r"have supplied (\S+) J", page["energy"])[1])
    assert supplied == pytest.approx(10**2 / 50, rel=0.005)


def test_a_fit_recovers_the_value_and_the_report_uses_it(fitted):
    b = fitted.highlight("Fitted b")
    assert b == pytest.approx(2e-3, rel=0.05)
    zeta = (b + 0.175**2 / 4) / (2 * np.sqrt(0.2 * 7.4e-4))
    assert fitted.highlight("Damping ratio") == pytest.approx(zeta, abs=1e-3)
    assert "b 0.0002 " in fitted["fit-to-data"] and 'class="absent"' not in fitted.source


def test_it_is_small_and_needs_nothing_outside(fitted):
    assert len(fitted.source) < 400_000
    assert not {"script", "link", "img", "iframe"} & set(fitted.tags)
    links = [value for key, value in fitted.attributes if key.endswith(("href", "src"))]
    assert {link[1:] for link in links} <= {value for key, value in fitted.attributes if key == "id"}
    assert not re.search(r"url\((?!#|data:)", fitted.source)


def test_a_comparison_blames_the_wrong_value(report, needle):
    page = report(pv.load(EXAMPLES / "galvanometer.toml"), data=needle)
    assert "Best value b " in page["comparison-with-data"]


def test_a_fit_says_what_the_data_cannot_fix(report):
    parts = (
        pv.VoltageSource("V", "a", "0", 5),
        pv.Resistor("R", "a", "b", 3),
        pv.Capacitor("C", "b", "0", 0.2),
    )
    t = np.linspace(0, 3, 40)
    data = {"t": t, "C.voltage": 5 - 5 * np.exp(-t / 0.75)}
    text = report(pv.Model().add(*parts), data=data, fit=["R", "C"])["fit-to-data"]
    assert "cannot separate R and C" in text and "R*C 0.75" in text


@pytest.mark.parametrize("name", ["bungee", "geared_motor", "heated_room", "loudspeaker", "surge_tank"])
def test_examples(report, name):
    page = report(importlib.import_module(name).build(), pictures=name == "geared_motor")
    assert "Greatest" in page["time-response"] and "solver's error" in page["energy"]


def test_a_nonlinear_model_is_linearised_and_says_so(report):
    parts = (
        pv.TorqueSource("T", "a", "0", 1.5),
        pv.Inertia("J", "a", 0.5),
        pv.RotaryDamper("b", "a", "0", 0.8),
    )
    page = report(pv.Model().add(*parts, pv.Law("G", "a", "0", "torque = 3*sin(angle)")))
    omega = np.sqrt(3 * np.cos(np.pi / 6) / 0.5)
    assert page.highlight("Natural frequency, linearised") == pytest.approx(omega, rel=1e-3)
    assert all("Linearised." in page[name] for name in ("transfer-function", "poles", "frequency-response"))


def test_a_netlist_at_its_operating_point_is_given_a_step(report, tmp_path):
    (tmp_path / "rc.cir").write_text("lowpass\nV1 a 0 DC 3\nR1 a b 2k\nC1 b 0 5u\n.tran 1m 50m\n.end\n")
    text = report(pv.load(tmp_path / "rc.cir"))["time-response"]
    assert f"Rise time {0.01 * np.log(9):.4g} s" in text and "a step of 3 V in V1" in text


def test_a_bond_graph_is_drawn_as_one(report):
    graph = pv.BondGraph("lag").Se("E", 5).one("j").R("R", 4).I("L", 2).bond("E", "j", ["R", "L"])
    page = report(pv.Model.from_bond_graph(graph))
    assert "The bond graph" in page["model"] and "−2 2 " in page["poles"]


def test_symbolic_values_keep_the_symbolic_sections(report):
    page = report(oscillator(m=None))
    assert "m s 2 + b s + k" in page["transfer-function"]
    assert page["poles"] == "Poles No value is given for m."


def test_no_source(report):
    model = pv.Model().add(pv.Capacitor("C", "a", "0", 0.5, initial=4), pv.Resistor("R", "a", "0", 3))
    page = report(model)
    assert "no source" in page["transfer-function"] and "4 J is dissipated" in page["energy"]


def test_no_states_and_a_span_from_the_source(report):
    page = report(
        pv.Model().add(pv.VoltageSource("V", "a", "0", "6*sin(4*pi*t)"), pv.Resistor("R", "a", "0", 3))
    )
    assert "no states" in page["poles"] and "to 2.5 s" in page["time-response"]
    assert "supplied 15 J" in page["energy"]


def test_a_long_ladder_is_cut_and_says_so(report):
    model = pv.Model().add(pv.VoltageSource("V", "n0", "0", 5))
    for n in range(60):
        model.add(
            pv.Resistor(f"R{n}", f"n{n}", f"n{n + 1}", 100), pv.Capacitor(f"C{n}", f"n{n + 1}", "0", 2e-6)
        )
    page = report(model, pictures=True)
    assert len(page.source) < 400_000 and "first 30 of 121 parameters" in page["parameters"]
    assert f"−{4 / 2e-4 * np.sin(np.pi / 242) ** 2:.4g} " in page["poles"]


def test_names_stay_text(report):
    title, names = '</title><script>alert("x")</script>', ["<script>", "$x$", "a\\b", 'R&amp;"}{']
    model = pv.Model(title).add(
        pv.VoltageSource(names[0], "<img>", "0", 5),
        pv.Resistor(names[1], "<img>", "$\\frac$", 3),
        pv.Capacitor(names[2], "$\\frac$", "0", 0.2),
    )
    model.output(names[3], "a\\b.voltage")
    t = np.linspace(0, 2, 20)
    page = report(model, pictures=True, data={"t": t, names[3]: 5 - 5 * np.exp(-t / 0.7), "<iframe>": t})
    assert not {"script", "img", "iframe"} & set(page.tags) and 'class="absent"' not in page.source
    assert all(name in page["parameters"] for name in names) and title in words(page.source)
    drawn = " ".join(
        "".join(fromstring(s).itertext()) for s in re.findall("<svg.*?</svg>", page.source, re.S)
    )
    assert all(name in drawn for name in names)


@pytest.mark.parametrize(
    "options",
    [
        {"fit": ["b"]},
        {"t_span": -2},
        {"data": {"t": [0, 2], "y": [0, 2], "z": [3, 4]}},
        {"data": {"t": [0, 2], "x": [0, 2]}, "fit": ["nothing"]},
    ],
)
def test_a_faulty_request_writes_nothing(report, tmp_path, options):
    with pytest.raises(pv.PowervarsError):
        report(oscillator(), **options)
    assert not list(tmp_path.iterdir())


def test_faulty_wiring_and_file_names_are_errors(report, tmp_path):
    with pytest.raises(pv.PowervarsError, match="nowhere"):
        report(oscillator().add(pv.Damper("loose", "a", "nowhere", 3)))
    with pytest.raises(pv.PowervarsError, match="End its name with .html"):
        oscillator().report(tmp_path / "model.toml")


def test_powers_in_units_are_raised():
    units = {"N*s/m**5": "N·s/m⁵", "s**-1": "s⁻¹", "m**2.5": "m^2.5", "uF": "µF", "kohm": "kΩ"}
    assert {unit: amount(2, unit)[2:] for unit in units} == units


def test_a_mechanism_with_no_port_has_a_schematic(report):
    page = report(pv.Model().add(pv.RodChain("rope", 1, 2, 3, g=9.8, pinned=True)))
    assert (
        "The schematic" in page["model"]
        and 'class="absent"' not in page.source.partition("Parameters</h2>")[0]
    )


def test_numbers_keep_four_digits():
    random, plain = np.random.default_rng(0), str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789")
    for value in random.normal(size=300) * 10.0 ** random.integers(-14, 14, 300):
        assert float(amount(value).replace("×10", "e").translate(plain)) == pytest.approx(value, 5e-4, 0)


@pytest.mark.parametrize("count", [1, 20])
def test_a_wide_fraction_is_broken_up_and_keeps_its_value(count):
    above, below = (
        sum(n * sp.Symbol(c) for n, c in enumerate("abcdfghjkmpqruvwxyzA"[:m], 2)) for m in (20, count)
    )
    markup = typeset(above / (below - 7))
    assert markup.count("<math") >= 20
    linear = re.sub(r"<mfrac><mn>1</mn>(.*?)</mfrac>", r"1/(\1)", markup)
    text = words(linear).translate(str.maketrans("−[]", "-()"))
    assert sp.cancel(sp.parse_expr(text, transformations="all") - above / (below - 7)) == 0


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_in_a_browser_at_the_width_of_a_phone(fitted, tmp_path):
    measure = """onload = async () => {
        const page = frames[0].document, tall = e => e.getBoundingClientRect().height;
        await page.fonts.ready;
        const stacked = [...page.querySelectorAll("mfrac")]
            .every(f => tall(f) > tall(f.firstChild) + tall(f.lastChild));
        const wide = [...page.querySelectorAll("html, div")].filter(e => e.scrollWidth > e.clientWidth + 1);
        document.title = [[...page.fonts][0].status, stacked, wide.length];
    }"""
    frame = f'<iframe style="width: 400px" srcdoc="{html.escape(fitted.source)}"></iframe>'
    (tmp_path / "frame.html").write_text(f"<meta charset=utf-8>{frame}<script>{measure}</script>", "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--hide-scrollbars"]
    flags += ["--virtual-time-budget=3000", "--dump-dom"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *flags,
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "frame.html").as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    assert re.search("<title>(.*?)</title>", shown)[1] == "loaded,true,0"


def test_the_page_carries_only_the_glyphs_that_it_needs(fitted):
    packed = base64.b64decode(re.search(r"font/woff;base64,([^)]*)", fitted.source)[1])
    font = TTFont(io.BytesIO(packed))
    held = set(map(chr, font.getBestCmap()))
    assert "MATH" in font and len(packed) < 40_000
    assert {"=", "−", "\N{MATHEMATICAL ITALIC CAPITAL J}", "\N{MATHEMATICAL ITALIC SMALL THETA}"} <= held
    assert "Z" not in held


def test_a_source_that_only_the_data_drives(report):
    model = pv.Model("lag").add(
        pv.VoltageSource("V", "a", "0"),
        pv.Resistor("R", "a", "b", "3 kohm"),
        pv.Capacitor("C", "b", "0", 1e-4),
    )
    t = np.linspace(0, 4, 81)
    page = report(model, data={"t": t, "V": 5 + 0 * t, "C.voltage": 5 - 5 * np.exp(-t / 0.2)}, fit=["R"])
    assert "The response to the data's V" in page["time-response"]
    assert "a step of 1 V in V alone" in page["time-response"]
    assert "supplied 0.0025 J" in page["energy"]
    assert "R 3 2 kΩ" in page["fit-to-data"]


def test_a_report_finds_its_poles_once(report, monkeypatch):
    module = importlib.import_module("powervars.analysis.linear.poles")
    eigenvalues, calls = module.eigenvalues, []

    def counted(A, *more):
        calls.append(A)
        return eigenvalues(A, *more)

    monkeypatch.setattr(module, "eigenvalues", counted)
    model = pv.Model("series").add(
        pv.VoltageSource("V", "in", "0", 5),
        pv.Resistor("R", "in", "a", 3),
        pv.Inductor("L", "a", "out", 0.2),
        pv.Capacitor("C", "out", "0", 0.004),
    )
    page = report(model).source
    assert all(words in page for words in ("Bode plot", "Settling time", "left half-plane", "chosen for it"))
    assert len(calls) == 1


def test_a_chosen_run_lasts_until_a_nonlinear_model_has_settled(report):
    """Under quadratic drag, v = 5/(1 + 0.75 t), which is within 2 % of zero from 65.33 s."""
    coasting = pv.Model().add(pv.Mass("m", "a", 2, initial=5), pv.Drag("d", "a", "0", 0.3))
    text = words(report(coasting).source)
    assert "Settling time 65.33 s" in text and "runs from 0 s to 98 s" in text
    assert "Steady value 0 m/s" in text and "nonlinear terms decide" in text


def test_the_step_of_a_rectifier_is_that_of_the_full_model(report):
    rectifier = pv.Model().add(
        pv.VoltageSource("V", "a", "0", pv.Sine(10, 50)),
        pv.Diode("D", "a", "b"),
        pv.Capacitor("C", "b", "0", 2e-5),
        pv.Resistor("R", "b", "0", 900),
    )
    steady = brentq(lambda v: 1e-12 * np.exp((1 - v) / 0.025) - v / 900, 0, 1)
    text = words(report(rectifier).source)
    assert f"Steady value {steady:.4g} V" in text and "with V held at a constant level" in text


def test_an_output_that_drifts_is_not_said_to_die_away(report):
    cart = pv.Model().add(pv.ForceSource("F", "a", "0", 3), pv.Mass("m", "a", 2), pv.Damper("b", "a", "0", 5))
    assert "No state determines x" in words(report(cart.output("x", "m.position")).source)


def test_a_delay_leaves_the_responses_in(report):
    model = pv.Model().add(
        pv.CurrentSource("I", "a", "0", 3),
        pv.Capacitor("C", "a", "0", 2),
        pv.CurrentSource("back", "a", "0", "-0.5*delay(v(a), 0.2)"),
    )
    text = words(report(model.output("level", "v(a)")).source)
    assert "Bode plot from I to level" in text
    assert "Steady value 6 V" in text
