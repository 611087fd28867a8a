/* The functions of FMI 2.0. Its types are written as the C types that they stand for, and every variable is real. */

#ifdef _WIN32
#define API __declspec(dllexport)
#else
#define API __attribute__((visibility("default")))
#endif

typedef enum { OK, WARNING, DISCARD, FAILED } Status;

typedef struct {
    void (*logger)(void *environment, const char *instance, Status, const char *category, const char *format, ...);
    void *(*allocate)(size_t, size_t);
    void (*release)(void *);
    void (*step_finished)(void *, Status);
    void *environment;
} Callbacks;

typedef struct {
    int more_needed, terminate, nominals_changed, states_changed, next_time_defined;
    double next_time;
} EventInfo;

typedef struct {
    Model model;
    /* Copies of it: just before the ticks of the present time, and at the importer's last two steps. */
    Model before_ticks, completed[2];
    /* The time and the inputs that the importer has set. The model follows them when it is next read. */
    double time, inputs[INPUTS + 1];
    double start, last_event, mark, log[LOG_ROWS * (3 + UNKNOWNS + RELATIONS)];
    /* The inputs that the importer's solver last saw, and the sizes of the states. */
    double seen[INPUTS + 1], nominals[UNKNOWNS + 1];
    int inputs_vary_in_steps;
    /* Whether our stepper has corrected the last step. Its end is then in completed[0]. */
    int corrected;
    /* Whether the inputs have served the event indicators since they were set, and time has then moved on. */
    enum { NEWLY_SET, INDICATED, LEFT_OVER } input_age;
    Callbacks callbacks;
    int initialised, co_simulation, own_solver, has_stop, continuous, events, rapid_events;
    char name[];
} Instance;

static Status fail(Instance *c, const char *reason) {
    if (c->callbacks.logger)
        c->callbacks.logger(c->callbacks.environment, c->name, FAILED, "logStatusError", "At t = %g s: %s%s",
                            c->model.t, reason, c->model.culprit ? c->model.culprit : "");
    c->model.culprit = NULL;
    return FAILED;
}

static Status outcome(Instance *c, const char *reason) { return reason ? fail(c, reason) : OK; }

static const char *initialise(Instance *c) {
    const char *reason = set_start(c->model.v);
    c->before_ticks = c->model;
    return reason ? reason : restart(&c->model, c->start);
}

/* Run to the importer's time with the old inputs. A tick at that time then reads the new ones. */
static const char *catch_up(Instance *c) {
    Model *m = &c->model;
    const char *reason = NULL;
    double slack = 64 * DBL_EPSILON * fabs(c->time), early = c->time - slack, late = c->time + slack;
    if (!c->own_solver) {
        m->t = c->time;
        memcpy(m->v, c->inputs, INPUTS * sizeof(double));
        return NULL;
    }
    EACH(k, 2) if (m->t > late && !c->co_simulation) *m = c->completed[k];
    if (m->t > late) return "Time cannot go back so far.";
    if (TRIGGERS && INPUTS && m->t < early) {
        if ((reason = advance(m, c->start, early))) return reason;
        c->before_ticks = *m;
    }
    if ((reason = advance(m, c->start, c->time))) return reason;
    /* An importer that interpolates a constant input changes its last digit. */
    int changed = 0;
    EACH(i, INPUTS) changed |= !(fabs(c->inputs[i] - m->v[i]) <= 8 * DBL_EPSILON * fabs(m->v[i]));
    if (!changed) return NULL;
    if (c->continuous)
        return "This unit steps itself, so an input may change only at an event. Use Co-Simulation to vary it.";
    if (TRIGGERS) *m = c->before_ticks;
    memcpy(m->v, c->inputs, INPUTS * sizeof(double));
    return (reason = restart(m, c->start)) ? reason : advance(m, c->start, c->time);
}

API const char *fmi2GetTypesPlatform(void) { return "default"; }
API const char *fmi2GetVersion(void) { return "2.0"; }
API Status fmi2SetDebugLogging(Instance *c, int on, size_t n, const char *const categories[]) { return OK; }

API Status fmi2Reset(Instance *c) {
    new_model(&c->model, c->log);
    memcpy(c->inputs, STARTS, INPUTS * sizeof(double));
    c->time = c->start = c->initialised = c->has_stop = c->continuous = c->events = c->rapid_events = 0;
    c->mark = c->last_event = -INFINITY;
    c->inputs_vary_in_steps = c->corrected = 0, c->input_age = NEWLY_SET;
    EACH(i, UNKNOWNS) c->nominals[i] = NOMINALS[i];
    return OK;
}

API Instance *fmi2Instantiate(const char *name, int type, const char *guid, const char *resources,
                              const Callbacks *callbacks, int visible, int logging) {
    Instance *c = name && guid && callbacks ? calloc(1, sizeof(Instance) + strlen(name) + 1) : NULL;
    if (!c) return NULL;
    strcpy(c->name, name);
    c->callbacks = *callbacks, c->co_simulation = type == 1, c->own_solver = c->co_simulation || STEPS_ITSELF;
    fmi2Reset(c);
    if (strcmp(guid, GUID) == 0) return c;
    fail(c, "The model description belongs to another binary.");
    free(c);
    return NULL;
}

API void fmi2FreeInstance(Instance *c) { free(c); }

API Status fmi2SetTime(Instance *c, double t) {
    c->time = t, c->model.fresh = 0;
    if (c->input_age == INDICATED) c->input_age = LEFT_OVER;
    return OK;
}

API Status fmi2SetupExperiment(Instance *c, int has_tolerance, double tolerance, double start, int has_stop,
                               double stop) {
    if (has_tolerance && tolerance > 0) c->model.run.rtol *= fmin(fmax(tolerance, 1e-11), 1e-7) / TOLERANCE;
    if ((c->has_stop = has_stop && stop > start)) c->model.span = 1.001 * (stop - start);
    c->model.t = c->start = start;
    return fmi2SetTime(c, start);
}

API Status fmi2EnterInitializationMode(Instance *c) { return OK; }

/* The importer scales its tolerance by the nominal sizes. Those of the export may be far too large for the inputs
   and parameters that it has set since, so a short trial with our own stepper finds them again. */
static void find_nominals(Instance *c) {
    Model *m = &c->model;
    double peaks[UNKNOWNS + 1] = {0}, from = m->t;
    c->completed[0] = *m;
    for (double part = 1e-6; part < 1 && m->run.steps < c->completed[0].run.steps + 2000; part *= 1.2) {
        if (advance(m, c->start, from + part * c->completed[0].span)) break;
        EACH(i, UNKNOWNS) peaks[i] = fmax(peaks[i], fabs(m->v[UNKNOWN_AT[i]]));
    }
    *m = c->completed[0];
    EACH(i, UNKNOWNS) {
        /* A state that holds only round-off must not be followed closely. */
        double size = fmax(peaks[i], 1e-9 * largest(peaks, UNKNOWNS));
        /* A model that waits at rest for its inputs could be of any size, and too small a guess only costs steps. */
        if (size == 0) size = 1e-6;
        c->nominals[i] = size < NOMINALS[i] / 100 ? size : NOMINALS[i];
    }
}

API Status fmi2ExitInitializationMode(Instance *c) {
    const char *reason = initialise(c);
    if (!reason && !c->own_solver) find_nominals(c);
    c->initialised = 1, c->completed[0] = c->completed[1] = c->model;
    return outcome(c, reason);
}

API Status fmi2Terminate(Instance *c) { return OK; }

API Status fmi2GetReal(Instance *c, const unsigned references[], size_t n, double values[]) {
    EACH(k, (int)n) if (references[k] >= VARIABLES) return fail(c, "There is no variable with that value reference.");
    /* Before the start the values may be half set, so a failure is no fault yet, and the trial is undone. */
    const char *reason = c->initialised ? catch_up(c) : initialise(c);
    if (reason && c->initialised) return fail(c, reason);
    refresh(&c->model);
    EACH(k, (int)n) values[k] = c->model.v[references[k]];
    if (!c->initialised) c->model = c->before_ticks;
    return OK;
}

API Status fmi2SetReal(Instance *c, const unsigned references[], size_t n, const double values[]) {
    c->model.fresh = 0;
    EACH(k, (int)n) {
        int input = references[k] < INPUTS, direct = references[k] < SETTABLE && !c->initialised;
        if (!c->own_solver) EACH(i, UNKNOWNS) direct |= references[k] == UNKNOWN_AT[i];
        if (!input && !direct) return fail(c, "Only inputs can be set, and before the start parameters and states too.");
        if (input) c->inputs[references[k]] = values[k], c->input_age = NEWLY_SET;
        if (direct) c->model.v[references[k]] = values[k];
    }
    return OK;
}

/* Model Exchange. A unit that steps itself shows no states and no events. */

enum { SHOWN = STEPS_ITSELF ? 0 : UNKNOWNS };

/* Each bump's argument, with the sign of its centre, and clipped where the tails are below round-off. */
static void bump_positions(Model *m, double *positions) {
    double parts[2 * BUMPS + 1];
    refresh(m);
    bumps(m->t, m->v, parts);
    EACH(k, BUMPS) positions[k] = copysign(fmin(fabs(parts[2 * k + 1]), 36), parts[2 * k]);
}

/* An importer's solver can stride over a narrow bump in a law, or over a condition that holds only briefly. So our
   stepper repeats each step. If it meets such a feature and ends elsewhere, an event corrects the states. */
static const char *check_step(Instance *c) {
    Model *m = &c->model, *first = c->completed, *last = c->completed + 1;
    double before[BUMPS + 1], after[BUMPS + 1], from = first->t, length = m->t - from;
    const char *reason = NULL;
    /* A bump that recurs may look the same at both ends. */
    int met = m->run.bump_cuts > 0;
    int parts = c->inputs_vary_in_steps && memcmp(first->v, m->v, INPUTS * sizeof(double)) ? 32 : 1;
    bump_positions(m, after);
    *last = *m, *m = *first;
    bump_positions(m, before);
    EACH(k, BUMPS) met |= fabs(after[k] - before[k]) > 0.25;
    if ((met || RELATIONS) && length > 1e-12 * fabs(from)) {
        for (int part = 1; part <= parts && !reason; part++) {
            if (parts > 1) EACH(i, INPUTS) m->v[i] = first->v[i] + (last->v[i] - first->v[i]) * (part - 0.5) / parts;
            m->fresh = 0;
            if ((reason = restart(m, c->start))) break;
            int64_t events = m->run.events;
            reason = advance(m, c->start, from + length * part / parts);
            met |= m->run.events > events;
        }
        EACH(i, UNKNOWNS) {
            double ours = m->v[UNKNOWN_AT[i]], theirs = last->v[UNKNOWN_AT[i]];
            c->corrected |= met && fabs(ours - theirs) > 1e-7 * fmax(fabs(ours), 0.1 * c->nominals[i]);
        }
    }
    if (reason) return reason;
    *first = c->corrected ? *m : *last;
    *m = *last;
    return NULL;
}

API Status fmi2EnterEventMode(Instance *c) {
    c->continuous = 0;
    return OK;
}

API Status fmi2EnterContinuousTimeMode(Instance *c) {
    c->continuous = 1;
    memcpy(c->seen, c->inputs, sizeof c->seen);
    if (CHECKS && !STEPS_ITSELF) catch_up(c), c->completed[0] = c->model;
    return OK;
}

API Status fmi2NewDiscreteStates(Instance *c, EventInfo *info) {
    Model *m = &c->model;
    *info = (EventInfo){.states_changed = c->corrected};
    if (c->corrected) *m = c->completed[0], m->fresh = c->corrected = 0;
    const char *reason = catch_up(c);
    if (STEPS_ITSELF) c->completed[0] = c->completed[1] = *m;
    if (STEPS_ITSELF) return outcome(c, reason);
    c->rapid_events = m->t - c->last_event <= 1e-9 * fabs(m->t) + 1e-15 ? c->rapid_events + 1 : 0;
    c->last_event = m->t;
    if (++c->events % 1000 == 0) {
        if (c->has_stop && m->t - c->mark < 1e-4 * m->span) return fail(c, CRAWLS);
        c->mark = m->t;
    }
    reason = m->t > HORIZON ? OUTRUNS : restart(m, c->start);
    if (!reason && c->rapid_events > 100) reason = blame(m, CHATTERS, m->run.culprit);
    rearm_indicators(m);
    double next = next_stop(m, c->start);
    if (next < INFINITY) info->next_time_defined = 1, info->next_time = next;
    return outcome(c, reason);
}

API Status fmi2CompletedIntegratorStep(Instance *c, int no_rollback, int *enter_event_mode, int *terminate) {
    double indicators[RELATIONS + 1];
    const char *reason = catch_up(c);
    if (STEPS_ITSELF) c->completed[1] = c->completed[0], c->completed[0] = c->model;
    else if (CHECKS) reason = check_step(c);
    /* Some importers set inputs only between steps. Each change is then a jump, at which their solver must restart. */
    int jumps = !c->inputs_vary_in_steps && memcmp(c->seen, c->inputs, sizeof c->seen);
    *enter_event_mode = !STEPS_ITSELF && (get_indicators(&c->model, indicators) || jumps || c->corrected), *terminate = 0;
    return outcome(c, reason);
}

API Status fmi2SetContinuousStates(Instance *c, const double x[], size_t n) {
    EACH(i, SHOWN) c->model.v[UNKNOWN_AT[i]] = x[i];
    c->model.fresh = 0;
    return OK;
}

API Status fmi2GetContinuousStates(Instance *c, double x[], size_t n) {
    EACH(i, SHOWN) x[i] = c->model.v[UNKNOWN_AT[i]];
    return OK;
}

API Status fmi2GetNominalsOfContinuousStates(Instance *c, double nominals[], size_t n) {
    EACH(i, SHOWN) nominals[i] = c->nominals[i];
    return OK;
}

API Status fmi2GetDerivatives(Instance *c, double rates[], size_t n) {
    if (STEPS_ITSELF) return OK;
    int changed = c->continuous && memcmp(c->seen, c->inputs, sizeof c->seen);
    c->inputs_vary_in_steps |= changed && c->input_age != LEFT_OVER;
    catch_up(c);
    /* FMPy also sets inputs when it seeks events. In the rates, they would be jumps that its solver is not told of. */
    int held = changed && !c->inputs_vary_in_steps;
    if (held) memcpy(c->model.v, c->seen, INPUTS * sizeof(double)), c->model.fresh = 0;
    refresh(&c->model);
    EACH(i, SHOWN) rates[i] = c->model.v[RATE_AT[i]];
    if (held) c->model.fresh = 0;
    return isfinite(largest(rates, SHOWN)) ? OK : DISCARD;
}

API Status fmi2GetEventIndicators(Instance *c, double indicators[], size_t n) {
    if (STEPS_ITSELF) return OK;
    catch_up(c);
    get_indicators(&c->model, indicators);
    if (c->input_age == NEWLY_SET) c->input_age = INDICATED;
    return OK;
}

/* Co-Simulation */

API Status fmi2DoStep(Instance *c, double t, double step, int no_rollback) {
    Model *m = &c->model;
    const char *reason = catch_up(c);
    /* With no stop time, the first step is all that tells the scale of the run. */
    if (!c->has_stop && m->t == c->start && step > 0) m->span = 100 * step, m->run.t1 = m->t + m->span;
    c->time = t + step;
    return outcome(c, reason ? reason : catch_up(c));
}

/* What the standard wants present, and the model description does not offer. */

#define NONE_OF_TYPE(name) \
    API Status name(Instance *c, const unsigned references[], size_t n, void *values) { \
        return n ? fail(c, "Every variable is real.") : OK; \
    }
NONE_OF_TYPE(fmi2GetInteger) NONE_OF_TYPE(fmi2GetBoolean) NONE_OF_TYPE(fmi2GetString)
NONE_OF_TYPE(fmi2SetInteger) NONE_OF_TYPE(fmi2SetBoolean) NONE_OF_TYPE(fmi2SetString)

#define NOT_OFFERED(name, ...) \
    API Status name(__VA_ARGS__) { return fail(c, #name " is not offered."); }
NOT_OFFERED(fmi2GetFMUstate, Instance *c, void **state)
NOT_OFFERED(fmi2SetFMUstate, Instance *c, void *state)
NOT_OFFERED(fmi2FreeFMUstate, Instance *c, void **state)
NOT_OFFERED(fmi2SerializedFMUstateSize, Instance *c, void *state, size_t *size)
NOT_OFFERED(fmi2SerializeFMUstate, Instance *c, void *state, char *bytes, size_t size)
NOT_OFFERED(fmi2DeSerializeFMUstate, Instance *c, const char *bytes, size_t size, void **state)
NOT_OFFERED(fmi2GetDirectionalDerivative, Instance *c, const unsigned *unknowns, size_t m, const unsigned *knowns,
            size_t n, const double *seeds, double *jacobian)
NOT_OFFERED(fmi2SetRealInputDerivatives, Instance *c, const unsigned *references, size_t n, const int *orders,
            const double *values)
NOT_OFFERED(fmi2GetRealOutputDerivatives, Instance *c, const unsigned *references, size_t n, const int *orders,
            double *values)
NOT_OFFERED(fmi2CancelStep, Instance *c)

#define NO_STATUS(name) API Status name(Instance *c, int kind, void *value) { return DISCARD; }
NO_STATUS(fmi2GetStatus) NO_STATUS(fmi2GetRealStatus) NO_STATUS(fmi2GetIntegerStatus)
NO_STATUS(fmi2GetBooleanStatus) NO_STATUS(fmi2GetStringStatus)
