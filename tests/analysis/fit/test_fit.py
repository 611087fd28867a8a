"""Fits to synthetic data, made from closed forms or by scipy."""

import copy

import numpy as np
import pytest
from galvanometer import build as galvanometer
from scipy.optimize import curve_fit

import powervars as pv
from tests.analysis.fit.test_compare import T, charger, charging

EXACT = {"t": T, "out": charging(T)}


def noise(size, seed=0, count=61):
    return np.random.default_rng(seed).normal(0, size, count)


def oscillator(k=7, b=0.3):
    model = pv.Model().add(pv.Mass("m", "a", 0.5), pv.Spring("k", "a", "0", k), pv.Damper("b", "a", "0", b))
    return model.output("x", "k.position").with_params(initial={"x": 0.2})


def ringing(t, k, b):
    decay, turn = b, np.sqrt(2 * k - b**2)
    return 0.2 * np.exp(-decay * t) * (np.cos(turn * t) + decay / turn * np.sin(turn * t))


def test_a_fit_is_unchanged_by_what_happens_to_its_model_later():
    model = charger()
    fit = model.fit(EXACT, {"R": 7})
    model.add(pv.Resistor("leak", "b", "0", 2))
    assert fit.rms["out"] < 1e-9


def test_a_copy_of_a_fit_stands_alone():
    fit = copy.deepcopy(charger().fit(EXACT, ["R", "C"]))
    assert fit.combinations["R*C"].value == pytest.approx(2)


@pytest.mark.parametrize("start", [None, "conserve"])
def test_a_function_is_sampled_only_during_the_call(start):
    calls = []

    def supply(t):
        calls.append(t)
        return 5 + 0 * t

    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", supply),
        pv.Resistor("R", "a", "b", 2),
        pv.Capacitor("C", "b", "0", 0.3),
    )
    t = np.linspace(0, 3, 40)
    data = {"t": t, "C.voltage": 5 * (1 - np.exp(-t / 0.8))}
    comparison = model.compare(data, start=start)
    for_one_run = len(calls)
    fit = model.fit(data, ["R", "C"], start=start)
    assert len(calls) == 2 * for_one_run
    assert fit.combinations["R*C"].value == pytest.approx(0.8)
    assert comparison.diagnose(["R"])[0].value == pytest.approx(0.8 / 0.3, rel=1e-3)
    assert fit.comparison.diagnose(["C.voltage"])[0].value == pytest.approx(0, abs=1e-6)
    assert fit.comparison.result.at([0.8])["C.voltage"] == pytest.approx(5 * (1 - np.exp(-1)))
    comparison.plot(), fit.plot(), comparison.result.energy()
    assert len(calls) == 2 * for_one_run


def test_an_input_follows_a_varied_parameter_that_it_reads_through_another():
    model = pv.Model().parameter("A", 1.5).parameter("B", "2*A")
    model.add(pv.VoltageSource("V", "a", "0", pv.Sine("B", 3)), pv.Resistor("R", "a", "0", 4))
    t = np.linspace(0, 1, 50)
    data = {"t": t, "R.current": 2 * 2.5 * np.sin(6 * np.pi * t) / 4}
    assert model.fit(data, ["A"]).params["A"] == pytest.approx(2.5)
    assert model.compare(data).diagnose(["A"])[0].value == pytest.approx(2.5, rel=1e-3)
    swept = model.sweep({"A": [0.5, 2.5]}, t_eval=t, outputs="R.current")
    assert swept["R.current"][1] == pytest.approx(data["R.current"], abs=1e-12)


def test_a_fit_is_unchanged_by_what_happens_to_a_function_later():
    levels = [3.0]
    fit = charger().fit(EXACT, {"R": 7}, inputs={"V": lambda t: levels[0]})
    levels[0] = 40.0
    assert fit.rms["out"] < 1e-7


@pytest.mark.parametrize("bounds", [None, {"R": (0, None), "C": (0, np.inf)}])
def test_badly_scaled_parameters(bounds):
    model = pv.Model().add(
        pv.CurrentSource("I", "a", "0", 1e-6),
        pv.Resistor("R", "a", "0", 5e4),
        pv.Capacitor("C", "a", "0", 1e-11),
    )
    t = np.linspace(0, 1e-5, 101)
    fit = model.fit({"t": t, "v(a)": charging(t, 2.2e-6, 0.1)}, ["R", "C"], bounds=bounds)
    assert fit.params == pytest.approx({"R": 1e5, "C": 22e-12}, rel=1e-7, abs=0)
    assert fit.converged and not fit.undetermined and not fit.structured


@pytest.mark.parametrize("guess", [(3, 0.2), (40, 0.9), (0.3, 0.3)])
def test_only_the_product_is_determined_until_the_current_is_measured(guess):
    t = np.linspace(0, 10, 101)
    data = {"t": t, "out": charging(t, 2, 1) + noise(0.002, 0, 101)}
    fit = charger(*guess, V=1).fit(data, ["R", "C"])
    assert fit.undetermined == ["R", "C"] and fit.rank == 1 and fit.converged
    assert fit.stderr == {"R": np.inf, "C": np.inf} and fit.intervals()["R"] == (0, np.inf)
    (tau,), ((variance,),) = curve_fit(lambda t, tau: charging(t, tau, 1), t, data["out"], [2])
    assert fit.combinations == {"R*C": pytest.approx((tau, variance**0.5), rel=1e-4)}
    assert "R*C" in repr(fit)
    fit = charger(*guess, V=1).fit(
        data | {"R.current": np.exp(-t / 2) / 4 + noise(0.002, 1, 101)}, ["R", "C"]
    )
    assert fit.params == pytest.approx({"R": 4, "C": 0.5}, rel=0.01) and not fit.undetermined


@pytest.mark.parametrize(
    ("nodes", "formula", "value"),
    [(("a", "m", "m", "b"), "R1 + R2", 4), (("a", "b") * 2, "1/R2 + 1/R1", 0.25)],
)
def test_equal_resistors_are_not_taken_for_a_product(nodes, formula, value):
    model = charger().remove("R").add(pv.Resistor("R1", *nodes[:2], 3), pv.Resistor("R2", *nodes[2:], 3))
    fit = model.fit({"t": T, "out": charging(T) + noise(1e-4)}, ["R1", "R2"])
    assert list(fit.combinations) == [formula]
    assert fit.combinations[formula].value == pytest.approx(value, rel=1e-3)


def test_a_nonlinear_model_has_blind_directions_too():
    model = pv.Model().add(pv.Mass("m", "a", 2, initial=6), pv.Law("drag", "a", "0", "through = c*across**2"))
    fit = model.fit({"t": T, "v(a)": 6 / (1 + 1.8 * T) + noise(1e-3)}, {"c": 0.2, "m": 3, "v(a)": 5})
    assert fit.undetermined == ["c", "m"]
    assert fit.combinations["c/m"].value == pytest.approx(0.3, rel=1e-3)


def test_a_parameter_with_no_effect():
    fit = charger(R=3).add(pv.Resistor("idle", "a", "0", 7)).fit(EXACT, ["R", "idle"])
    assert fit.undetermined == ["idle"] and fit.params == pytest.approx({"R": 4, "idle": 7})
    assert "says nothing of idle" in repr(fit)
    assert charger().add(pv.Resistor("idle", "a", "0", 7)).fit(EXACT, ["idle"]).undetermined == ["idle"]


def test_errors_correlation_and_band_agree_with_curve_fit():
    data = ringing(T, 8, 0.2) + noise(0.01)
    values, covariance = curve_fit(ringing, T, data, [7, 0.3])
    errors = np.sqrt(np.diag(covariance))
    fit = oscillator().fit({"t": T, "x": data}, ["k", "b"])
    assert (np.abs(list(fit.params.values()) - values) < 0.01 * errors).all()
    assert list(fit.stderr.values()) == pytest.approx(errors, rel=1e-3)
    assert fit.correlation["k"]["b"] == pytest.approx(covariance[0, 1] / errors.prod(), abs=1e-3)
    slopes = (
        np.array([ringing(T, *(values + step)) - ringing(T, *values) for step in 1e-7 * np.eye(2)]).T / 1e-7
    )
    student = 2.0010
    assert fit.band()["x"] == pytest.approx(
        student * np.sqrt((slopes @ covariance * slopes).sum(1)), rel=2e-3, abs=1e-9
    )


def test_intervals_hold_the_truth_as_often_as_they_claim():
    model, truth, held, alarms = charger(3, 0.4, 2.5), {"R": 4, "C": 0.5, "V": 3}, [], 0
    for seed in range(200):
        current = 0.75 * np.exp(-T / 2) + noise(0.001, 1000 + seed)
        fit = model.fit({"t": T, "out": charging(T) + noise(0.1, seed), "R.current": current}, list(truth))
        held.append([low < truth[name] < high for name, (low, high) in fit.intervals().items()])
        alarms += bool(fit.structured)
    # Of 200 fair trials, 182 to 197 succeed 99 times in 100.
    assert all(182 <= count <= 197 for count in np.sum(held, axis=0)) and alarms <= 4


def test_robust_intervals_hold_the_truth_despite_outliers():
    model, held = charger(R=3.5), 0
    for seed in range(200):
        wild = np.random.default_rng(1000 + seed).random(61) < 0.08
        data = {"t": T, "out": charging(T) + noise(0.02, seed) * np.where(wild, 30, 1)}
        low, high = model.fit(data, ["R"], loss="huber").intervals()["R"]
        held += low < 4 < high
    assert 182 <= held <= 197


@pytest.mark.parametrize("seed", range(10))
def test_any_scale_is_recovered_from_a_rough_guess(seed):
    random = np.random.default_rng(seed)
    R, C, V = 10 ** random.uniform([-3, -13, -6], [9, 2, 5])
    t = np.sort(random.uniform(0, 4 * R * C, 40))
    data = {"t": t, "out": charging(t, R * C, V), "R.current": V / R * np.exp(-t / (R * C))}
    fit = charger(*([R, C, V] * 10 ** random.uniform(-1, 1, 3))).fit(data, ["R", "C", "V"])
    assert fit.params == pytest.approx({"R": R, "C": C, "V": V}, rel=1e-6, abs=0) and fit.converged


def test_signals_are_weighed_by_their_noise_unless_sigma_says_otherwise():
    data = {"t": T, "out": charging(T) + noise(1e-3), "C.charge": 0.5 * charging(T, 2.2) + noise(0.3, 1)}
    assert charger(R=3).fit(data, ["R"]).params["R"] == pytest.approx(4, rel=1e-3)
    (tau,), _ = curve_fit(lambda t, tau: 0.5 * charging(t, tau), T, data["C.charge"], [2])
    trusting = charger(R=3).fit(data, ["R"], sigma={"out": 50, "C.charge": 1e-3})
    assert trusting.params["R"] == pytest.approx(2 * tau, rel=1e-3)


def test_an_initial_value_and_an_offset():
    data = {"t": T, "out": charging(T, 2, 3, -1.5) + 0.2}
    fit = charger(R=3).fit(data, {"R": "5 ohm", "C.voltage": None, "offset(out)": "10 mV"})
    assert fit.params == pytest.approx({"R": 4, "C.voltage": -1.5, "offset(out)": 0.2})
    assert fit.model.compare(data, offsets=fit.offsets).rms["out"] < 1e-8


def test_the_fitted_model_is_saved_with_its_new_start(tmp_path):
    model = oscillator().with_params(initial={"x": 0.1})
    fit = model.fit({"t": T, "x": ringing(T, 8, 0.2)}, ["k", "k.force"], params={"b": 0.2})
    assert fit.params == pytest.approx({"k": 8, "k.force": 1.6}) and model.params["k"] == 7
    fit.model.save(tmp_path / "fitted.toml")
    assert pv.load(tmp_path / "fitted.toml").simulate(t_eval=T)["x"] == pytest.approx(
        ringing(T, 8, 0.2), abs=1e-7
    )


def test_tables_share_some_values_and_keep_others():
    tables = [{"t": T, "out": charging(T, 2, 5, 0.4)}, {"t": T[::3], "out": charging(T[::3], 2, -2, 1.7)}]
    fit = charger(R=9).fit(tables, ["R", "out@1", "out@2"], inputs=[{"V": 5}, {"V": -2}])
    assert fit.params == pytest.approx({"R": 4, "out@1": 0.4, "out@2": 1.7})
    assert len(fit.band()["out"]) == len(fit.residual["out"]) == 82


def test_a_start_at_zero_or_with_only_bounds():
    data = {"t": T, "x": ringing(T, 7, 0.25)}
    assert oscillator(b=0).fit(data, ["b"]).params["b"] == pytest.approx(0.25)
    assert oscillator(b=None).fit(data, ["b"], bounds={"b": (1e-3, 5)}).params["b"] == pytest.approx(0.25)
    t = T * 1e-6
    assert charger(4e5, 0).fit({"t": t[1:], "out": charging(T[1:])}, ["C"]).params["C"] == pytest.approx(
        5e-12, abs=1e-18
    )


def test_a_guess_that_is_too_small_or_too_large_to_matter():
    assert oscillator(b=1e-13).fit({"t": T, "x": ringing(T, 7, 0.25)}, ["b"]).params["b"] == pytest.approx(
        0.25
    )
    leaky = charger().add(pv.Resistor("leak", "b", "0", 1e12))
    assert leaky.fit({"t": T, "out": charging(T, 1.5, 2.25)}, ["leak"]).params["leak"] == pytest.approx(12)


def test_a_value_passes_zero_only_if_it_may():
    data = {"t": T, "x": ringing(T, 7, -0.05) + noise(1e-3)}
    held = oscillator().fit(data, ["b"])
    assert 0 <= held.params["b"] < 1e-5 and held.at_bounds == ["b"] and held.converged
    assert oscillator().fit(data, ["b"], bounds={"b": (-2, 2)}).params["b"] == pytest.approx(-0.05, rel=0.01)
    free = oscillator(b=0).add(pv.Law("pump", "a", "0", "through = c*across")).fit(data, {"c": 0.3})
    assert free.params["c"] == pytest.approx(-0.05, rel=0.01)


def test_a_bound_is_respected_and_reported():
    fit = charger(R=2).fit(EXACT, ["R"], bounds={"R": (None, "3 ohm")})
    assert fit.params["R"] == pytest.approx(3) and fit.params["R"] <= 3
    assert fit.at_bounds == ["R"] and "bound" in repr(fit) and fit.structured == ["out"]


@pytest.mark.parametrize("loss", ["soft_l1", "huber", "cauchy"])
def test_a_robust_loss_resists_outliers(loss):
    data = {"t": T, "out": 1e-3 * (charging(T) + noise(0.005) + 4 * (np.arange(61) % 15 == 7))}
    assert charger(3, V=3e-3).fit(data, ["R"]).params["R"] < 3.6
    fit = charger(3, V=3e-3).fit(data, ["R"], loss=loss)
    assert fit.params["R"] == pytest.approx(4, abs=0.012) and fit.stderr["R"] < 0.006 and fit.converged


def test_several_starts_escape_a_local_minimum():
    data, bounds = {"t": T, "x": ringing(T, 30, 0.1)}, {"k": (2, 60)}
    assert oscillator(4, 0.1).fit(data, ["k"], bounds=bounds).rms["x"] > 0.05
    first, again = (oscillator(4, 0.1).fit(data, ["k"], bounds=bounds, starts=12, seed=5) for _ in range(2))
    assert first.params == again.params == pytest.approx({"k": 30})


def test_slopes_are_right_through_an_event():
    def clipped(t, R, level):
        """A second resistor, of 3 ohm, begins to conduct at `level`."""
        onset, final = -0.5 * R * np.log(1 - level / 3), 9 / (3 + R)
        return np.where(t < onset, charging(t, R / 2), charging(t - onset, 1.5 * R / (3 + R), final, level))

    model = charger(R=3).add(pv.Law("relay", "b", "0", "through = across/3 if across > level else 0"))
    data = clipped(T, 4, 0.8) + noise(0.003)
    values, covariance = curve_fit(clipped, T, data, [4, 0.8])
    fit = model.fit({"t": T, "out": data}, {"R": 3, "level": 0.6})
    assert list(fit.params.values()) == pytest.approx(values, rel=1e-4)
    assert list(fit.stderr.values()) == pytest.approx(np.sqrt(np.diag(covariance)), rel=2e-3)


def test_a_jump_that_lands_on_a_sample_does_not_fake_precision():
    model = charger(V=pv.Step(3, at="delay")).parameter("delay", 0.95)
    late = np.maximum(T - 1, 0)
    data = {"t": T, "R.current": 0.75 * np.exp(-late / 2) * (T >= 1) + noise(0.01)}
    fit = model.with_params({"delay": 1.0}).fit(data, ["delay"], bounds={"delay": (0.9, 1.1)})
    expected = 0.01 / np.linalg.norm(0.375 * np.exp(-late / 2) * (T >= 1))
    assert fit.stderr["delay"] == pytest.approx(expected, rel=0.25)


def test_a_trial_that_escapes_does_not_end_the_fit():
    model = pv.Model().add(
        pv.Capacitor("C", "a", "0", 0.5, initial=2), pv.Law("runaway", "a", "0", "through = -g*across**2")
    )
    # With g above 1/24, the voltage becomes infinite within the record.
    fit = model.fit({"t": T, "v(a)": 2 / (1 - 4 * 0.04 * T)}, {"g": 0.02})
    assert fit.params["g"] == pytest.approx(0.04) and fit.converged


def test_a_fit_that_ran_out_of_steps_says_so():
    fit = charger(R=0.05).fit({"t": T, "out": charging(T) + noise(0.01)}, ["R"], max_steps=2)
    assert not fit.converged and "NOT CONVERGED" in repr(fit)


def test_too_few_points_give_no_standard_error():
    fit = charger(R=3).fit({"t": [2], "out": [charging(2)]}, ["R"])
    assert fit.params["R"] == pytest.approx(4) and np.isnan(fit.stderr["R"]) and "too few" in repr(fit)
    assert charger().fit({"t": [2], "out": [1.5]}, ["R", "V"]).undetermined == ["R", "V"]


def test_the_galvanometer_has_three_combinations():
    t = np.linspace(0, 0.75, 151)
    decay = (4 * 2e-3 + 0.175**2) / (2 * 4 * 7.4e-4)
    turn = np.sqrt(0.2 / 7.4e-4 - decay**2)
    theta = 0.875 / 0.8 * (1 - np.exp(-decay * t) * (np.cos(turn * t) + decay / turn * np.sin(turn * t)))
    fit = galvanometer().fit({"t": t, "theta": np.degrees(theta)}, ["R", "kt", "J", "K", "b"])
    assert {name: estimate.value for name, estimate in fit.combinations.items()} == pytest.approx(
        {"R*K/kt": 0.8 / 0.175, "J/K": 7.4e-4 / 0.2, "(R*b + kt**2)/(J*R)": 2 * decay}
    )


@pytest.mark.parametrize(
    ("model", "vary", "options", "message"),
    [
        (charger(), [], {}, "vary takes"),
        (charger(), ["r"], {}, "Did you mean 'R'"),
        (charger(), ["offset(V)"], {}, "measured signal"),
        (charger(), ["R@2"], {}, "no table 2"),
        (charger(), ["v(a)"], {}, r"v\(a\) cannot be varied"),
        (charger(), ["out", "C.charge"], {}, "out and C.charge"),
        (charger(R=None), ["R"], {}, "R has no value"),
        (charger(V=pv.Sine(2, 3)), ["V"], {}, "not constant"),
        (charger(), {"C": -2}, {}, "outside its range"),
        (charger(), {"R": "2 kg"}, {}, "guess for R.*dimension"),
        (charger(), ["R"], {"bounds": {"C": (0, 2)}}, "bounds: there is no"),
        (charger(), ["R"], {"bounds": {"R": 5}}, "pair"),
        (charger(), ["R"], {"bounds": {"R": (5, 2)}}, "no room"),
        (charger(), ["R"], {"loss": "hubert"}, "Did you mean 'huber'"),
        (charger(), ["R"], {"starts": 0}, "whole number"),
        (charger(), ["R"], {"sigma": {"out": 0}}, "positive"),
    ],
)
def test_faults_are_named(model, vary, options, message):
    with pytest.raises(pv.PowervarsError, match=message):
        model.fit(EXACT, vary, **options)


def test_the_plot_shows_the_band():
    above, _ = charger(R=3).fit({"t": T, "out": charging(T) + noise(0.2)}, ["R"]).plot()
    assert [text.get_text() for text in above.get_legend().get_texts()] == ["data", "fit", "95% band"]


def test_few_noisy_rows_are_fitted_to_the_very_minimum():
    t = np.array([0.7, 1.5, 2, 4, 6, 9])
    for seed in range(6):
        out = charging(t) + noise(0.25, seed, 6)
        best, _ = curve_fit(lambda t, R, V: charging(t, R / 2, V), t, out, [4, 3], ftol=1e-14, xtol=1e-14)
        fit = charger(R=3, V=2).fit({"t": t, "out": out}, ["R", "V"])
        assert list(fit.params.values()) == pytest.approx(best, rel=1e-4)


def test_errors_are_widened_only_where_the_report_says_so():
    t = np.linspace(0.4, 6, 14)
    for size in 0, 0.006, 0.01, 0.03:
        out = charging(t) + size * np.cos(1.2 * t) + noise(0.003, 2, 14)
        _, covariance = curve_fit(lambda t, R, V: charging(t, R / 2, V), t, out, [4, 3])
        fit = charger().fit({"t": t, "out": out}, ["R", "V"])
        assert list(fit.white_stderr.values()) == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-3)
        assert bool(fit.structured) == (fit.stderr != pytest.approx(fit.white_stderr))
    assert fit.structured


def test_a_leak_that_barely_shows_has_no_upper_limit():
    model = charger().add(pv.Resistor("leak", "b", "0", 300))
    share = 1 / (1 + 4 / 900)
    wobble = 0.03 * (-1.0) ** np.arange(len(T))
    data = {"t": T, "out": 3 * share * (1 - np.exp(-T / (2 * share))) + wobble}
    fit = model.fit(data, ["leak", "C"])
    low, high = fit.intervals()["leak"]
    assert high == np.inf and "no upper limit on leak" in repr(fit)

    def squares(leak):
        def curve(t, C):
            return 3 / (1 + 4 / leak) * (1 - np.exp(-t * (1 + 4 / leak) / (4 * C)))

        return np.sum((curve(T, *curve_fit(curve, T, data["out"], [0.5])[0]) - data["out"]) ** 2)

    # The F test at 95%, with 1 and 59 degrees of freedom.
    assert 59 * (squares(low) / squares(fit.params["leak"]) - 1) == pytest.approx(4.0, rel=0.15)


@pytest.mark.parametrize(("second", "disputed"), [(0.5, None), (0.52, "C"), (1.5, "C")])
def test_tables_that_disagree_are_flagged(second, disputed):
    tables = [
        {"t": T, "out": 3 * (1 - np.exp(-T / (4 * C))) + noise(0.01, seed)}
        for seed, C in enumerate([0.5, second])
    ]
    fit = charger().fit(tables, ["V", "C"])
    assert fit.disputed == disputed and ("disagree" in repr(fit)) == bool(disputed)
    assert charger().fit(tables, ["V", "C@1", "C@2"]).disputed is None


def test_an_offset_may_be_named_by_its_column():
    data, columns = {"t": T, "CH2": charging(T) + 0.04}, {"CH2": "out"}
    assert charger().fit(data, ["C", "offset(CH2)"], columns=columns).offsets == {"out": pytest.approx(0.04)}
    assert charger().compare(data, columns=columns, offsets={"CH2": 0.04}).worst["out"] < 1e-9
