/* Events, and the solver for Co-Simulation: the linearly implicit Euler method with extrapolation, which
   suits stiff models (Hairer and Wanner, Solving Ordinary Differential Equations II, section IV.9). */

enum { ORDER = 5, MOST_RAPID_EVENTS = 100 };

typedef struct {
    double t, v[VARIABLES], tolerance, step, peaks[STATES + 1], jacobian[STATES * STATES + 1], last_event;
    int fresh, rapid_events;
    Workspace workspace, stepper;
} Model;

static void refresh(Model *m) {
    if (!m->fresh) compute(m->t, m->v, &m->workspace);
    m->fresh = 1;
}

static void move_to(Model *m, double t, const double *x) {
    m->t = t, m->fresh = 0;
    EACH(i, STATES) m->v[STATE_AT[i]] = x[i];
}

static void get_rates(Model *m, double *rates) {
    refresh(m);
    EACH(i, STATES) rates[i] = m->v[RATE_AT[i]];
}

/* Each indicator is above zero while its relation is right, and below zero once it should change. */
static int get_indicators(Model *m, double *updated, double *indicators) {
    int first_wrong = -1;
    refresh(m);
    update_relations(m->t, m->v, updated, indicators);
    EACH(k, RELATIONS) {
        int wrong = updated[k] != m->v[RELATION_AT[k]];
        indicators[k] = (wrong ? -1 : 1) * (fabs(indicators[k]) + 1e-12);
        if (wrong && first_wrong < 0) first_wrong = k;
    }
    return first_wrong;
}

static int event_is_due(Model *m) {
    double updated[RELATIONS + 1], indicators[RELATIONS + 1];
    return RELATIONS > 0 && get_indicators(m, updated, indicators) >= 0;
}

/* Whether events keep coming while time hardly advances. */
static int chatters(Model *m) {
    m->rapid_events = m->t - m->last_event <= 1e-9 * fabs(m->t) + 1e-15 ? m->rapid_events + 1 : 0;
    m->last_event = m->t;
    return m->rapid_events > MOST_RAPID_EVENTS;
}

/* Bring the relations into agreement with this point: the inner ones first, then the other modes together,
   and one by one if that cycles. Give the reason if that fails, and otherwise NULL. */
static const char *event_iteration(Model *m) {
    double updated[RELATIONS + 1], indicators[RELATIONS + 1];
    int bold = 6, together = 6 + RELATIONS - INNER;
    EACH(attempt, 64 + 16 * RELATIONS) {
        int first = get_indicators(m, updated, indicators);
        if (first < 0) return attempt && chatters(m) ? "A switch chatters. Smooth it, with tanh for example." : NULL;
        int end = first + 1;
        if (first >= INNER) {
            bold = 6;
            if (together-- > 0) end = RELATIONS;
        } else if (bold-- > 0) end = INNER;
        for (int k = first; k < end; k++) m->v[RELATION_AT[k]] = updated[k];
        m->fresh = 0;
    }
    return "No setting of the switches agrees with the equations.";
}

/* The next breakpoint of a waveform, taken a little late so that round-off cannot leave its relation unchanged. */
static double next_breakpoint(Model *m) {
    double times[BREAKPOINTS + 1], next = INFINITY;
    refresh(m);
    breakpoints(m->v, times);
    EACH(k, BREAKPOINTS) if (times[k] > m->t) next = fmin(next, times[k] + 4 * DBL_EPSILON * fabs(times[k]));
    return next;
}

static void find_jacobian(Model *m, double t, double *x) {
    double base[STATES + 1], moved[STATES + 1];
    move_to(m, t, x);
    get_rates(m, base);
    EACH(j, STATES) {
        double held = x[j], change = 1e-8 * fmax(m->peaks[j], 1e-4 * largest(m->peaks, STATES) + 1e-8);
        x[j] += change;
        move_to(m, t, x);
        get_rates(m, moved);
        x[j] = held;
        EACH(i, STATES) m->jacobian[i * STATES + j] = (moved[i] - base[i]) / change;
    }
}

/* Take one step from x at time t, and give its error as a share of the tolerance. */
static double try_step(Model *m, double t, const double *x, double end) {
    double table[ORDER][STATES + 1], y[STATES + 1], change[STATES + 1], errors[STATES + 1];
    EACH(row, ORDER) {
        double h = (end - t) / (row + 1), *total = table[row];
        EACH(k, STATES * STATES) m->stepper.matrix[k] = (k % (STATES + 1) == 0) - h * m->jacobian[k];
        factor(&m->stepper, STATES);
        EACH(i, STATES) total[i] = 0;
        EACH(part, row + 1) {
            EACH(i, STATES) y[i] = x[i] + total[i];
            move_to(m, t + (part + 1) * h, y);
            get_rates(m, change);
            substitute(&m->stepper, STATES, change);
            EACH(i, STATES) total[i] += h * change[i];
        }
        for (int k = row - 1; k >= 0; k--)
            EACH(i, STATES) table[k][i] = table[k + 1][i] + (table[k + 1][i] - table[k][i]) * (k + 1) / (row - k);
    }
    EACH(i, STATES) y[i] = x[i] + table[0][i];
    move_to(m, end, y);
    double least = 1e-5 * fmax(largest(y, STATES), largest(m->peaks, STATES)) + 1e-12;
    EACH(i, STATES) errors[i] = (table[0][i] - table[1][i]) / (fmax(m->peaks[i], fabs(y[i])) + least);
    return largest(errors, STATES) / m->tolerance;
}

/* Shorten the step just taken, until it ends just after the first event. */
static void locate_event(Model *m, double t, const double *x) {
    double before = t, after = m->t;
    EACH(round, 64) {
        double middle = (before + after) / 2;
        if (middle <= before || middle >= after) break;
        try_step(m, t, x, middle);
        if (event_is_due(m)) after = middle;
        else before = middle;
    }
    try_step(m, t, x, after);
}

/* Run until the time `end`. Give the reason if that fails, and otherwise NULL. */
static const char *advance(Model *m, double end) {
    double x[STATES + 1];
    for (;;) {
        const char *reason = event_iteration(m);
        if (reason || m->t >= end) return reason;
        double t = m->t, limit = fmin(fmin(end, t + LONGEST_STEP), next_breakpoint(m)), error;
        EACH(i, STATES) x[i] = m->v[STATE_AT[i]], m->peaks[i] = fmax(m->peaks[i], fabs(x[i]));
        find_jacobian(m, t, x);
        do {
            double until = fmin(limit, t + m->step);
            if (until <= t) return "The step has become too small: the equations have no finite solution here.";
            error = try_step(m, t, x, until);
            double next = (until - t) * fmin(4, fmax(0.1, 0.8 * pow(error, -1.0 / ORDER)));
            m->step = error <= 1 && until == limit ? fmax(m->step, next) : next;
        } while (error > 1);
        if (event_is_due(m)) locate_event(m, t, x);
    }
}
