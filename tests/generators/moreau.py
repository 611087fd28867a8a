"""An independent solver for friction and stops: Moreau's midpoint rule, with projected Gauss-Seidel.

It locates no events and keeps no modes. Nodes are numbered: the frame, the belt, and then the masses.
"""

import numba
import numpy as np

FRAME, BELT = 0, 1


@numba.njit
def time_step(mobility, start, belt, forces, springs, sliders, contacts, span, samples, substeps, still):
    """Velocities, positions, and the contacts' net force on each node just before and just after each sample.

    A slip below the share `still` of the greatest speed counts as stuck.
    `mobility` is each node's reciprocal mass, and `belt` is (amplitude, omega, phase, offset). The rows are:

    forces:    node, amplitude, omega, phase, step, time of the step
    springs:   a, b, k, damping, gap. One with a gap that is not NaN is a stop.
    sliders:   a, b, k, coulomb: a spring in series with friction
    contacts:  a, b, coulomb, viscous, limit, and a share of those two that is clip(c0 + c1 t, 0, 1)
    """
    h, count = span / (samples * substeps), len(mobility)
    v, x, rate = start.copy(), np.zeros(count), np.zeros(count)
    new, load, net = np.zeros(count), np.zeros(count), np.zeros(count)
    held, friction, before = np.zeros(len(sliders)), np.zeros(len(contacts)), np.zeros(len(contacts))
    low, high = np.zeros(len(contacts)), np.zeros(len(contacts))
    out, fastest = np.zeros((4, samples + 1, count)), 0.0
    v[BELT] = belt[0] * np.sin(belt[2]) + belt[3]
    for step in range(samples * substeps + 1):
        t = (step + 0.5) * h
        for i in range(count):
            load[i] = net[i] = 0.0
        for j in range(len(forces)):
            share = min(max((t - forces[j, 5]) / h + 0.5, 0.0), 1.0)
            load[int(forces[j, 0])] += (
                forces[j, 1] * np.sin(forces[j, 2] * t + forces[j, 3]) + forces[j, 4] * share
            )
        for j in range(len(springs)):
            a, b, k, damping, gap = (
                int(springs[j, 0]),
                int(springs[j, 1]),
                springs[j, 2],
                springs[j, 3],
                springs[j, 4],
            )
            depth, speed = x[a] - x[b] + h / 2 * (v[a] - v[b]), v[a] - v[b] + h / 2 * (rate[a] - rate[b])
            force = k * depth + damping * speed
            if not np.isnan(gap):
                share = min(max((depth - gap) / (h * abs(speed) + 1e-300) + 0.5, 0.0), 1.0)
                force = share * max(force - k * gap, 0.0)
            load[a] -= force
            load[b] += force
        for j in range(len(sliders)):
            a, b, stretch = int(sliders[j, 0]), int(sliders[j, 1]), h if step else h / 2
            held[j] = min(
                max(held[j] + sliders[j, 2] * stretch * (v[a] - v[b]), -sliders[j, 3]), sliders[j, 3]
            )
            load[a] -= held[j]
            load[b] += held[j]
        for j in range(len(contacts)):
            a, b = int(contacts[j, 0]), int(contacts[j, 1])
            share = min(max(contacts[j, 5] + contacts[j, 6] * t, 0.0), 1.0)
            slip = v[a] - v[b]
            high[j] = share * contacts[j, 2 if slip > still * fastest else 4]
            low[j] = -share * contacts[j, 2 if slip < -still * fastest else 4]
            # A contact that comes to rest within the step has slid for a part of it. With breakaway, that
            # first-order error is left, since it errs on the side of sticking.
            fall = -h * (rate[a] - rate[b])
            if (
                contacts[j, 2] == contacts[j, 4]
                and slip * fall > 0
                and still * fastest < abs(slip) < abs(fall)
            ):
                low[j], high[j] = (
                    (low[j] + slip / fall * (high[j] - low[j]), high[j])
                    if slip > 0
                    else (low[j], high[j] - slip / fall * (high[j] - low[j]))
                )
            # While all is at rest, round-off in the speeds is a share of what friction does in a step.
            fastest = max(fastest, h * (mobility[a] + mobility[b]) * abs(friction[j]))
            before[j] = contacts[j, 3] * (slip + h / 2 * (rate[a] - rate[b]))
            load[a] -= before[j] + friction[j]
            load[b] += before[j] + friction[j]
        for i in range(count):
            new[i] = v[i] + h * mobility[i] * load[i]
        new[BELT] = belt[0] * np.sin(belt[1] * (t + h / 2) + belt[2]) + belt[3]
        for i in range(count):
            fastest = max(fastest, abs(new[i]))
        for _ in range(100_000):
            worst = 0.0
            for j in range(len(contacts)):
                a, b = int(contacts[j, 0]), int(contacts[j, 1])
                give = h * (mobility[a] + mobility[b])
                change = min(max(friction[j] + (new[a] - new[b]) / give, low[j]), high[j]) - friction[j]
                friction[j] += change
                new[a] -= h * mobility[a] * change
                new[b] += h * mobility[b] * change
                worst = max(worst, abs(change) * give)
            if worst <= max(1e-3 * still, 1e-15) * fastest:
                break
        for j in range(len(contacts)):
            net[int(contacts[j, 0])] += friction[j] + before[j]
            net[int(contacts[j, 1])] -= friction[j] + before[j]
        sample, part = divmod(step, substeps)
        for i in range(count):
            if part == 0:
                out[0, sample, i], out[1, sample, i], out[3, sample, i] = v[i], x[i], net[i]
            elif part == substeps - 1:
                out[2, sample + 1, i] = net[i]
            x[i] += h / 2 * (v[i] + new[i])
            rate[i], v[i] = (new[i] - v[i]) / h, new[i]
    return out
