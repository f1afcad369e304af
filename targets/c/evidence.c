/* The calls on names and evidence, over the tables in `bn_model`, and what every question starts from. */

/* With no weight above one, a total above the floor has lost nothing that matters to underflow. */
#define BN_FLOOR 1e-200
#define BN_LARGEST_BOUND 1e100

const char *bn_status_text(bn_status status)
{
    switch (status) {
    case BN_OK: return "success";
    case BN_IMPOSSIBLE: return "the evidence is impossible: it has probability zero";
    case BN_BAD_ARGUMENT: return "an unknown variable or state, or a weight that is negative or not finite";
    case BN_NOT_COMPILED: return "the model was not compiled for this question: see --targets and --observed";
    }
    return "unknown status";
}

static int bn_is_variable(int variable)
{
    return variable >= 0 && variable < BN_VARIABLES;
}

static int bn_is_state(int variable, int state)
{
    return state >= 0 && state < bn_state_count(variable);
}

int bn_variable(const char *name)
{
    int low = 0, high = name ? BN_VARIABLES : 0;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        const int order = strcmp(name, bn_model.variable_names[bn_model.by_name[middle]]);
        if (order == 0) return bn_model.by_name[middle];
        if (order < 0) high = middle;
        else low = middle + 1;
    }
    return BN_NOT_FOUND;
}

int bn_state(int variable, const char *name)
{
    for (int state = 0; name && state < bn_state_count(variable); state++) {
        if (strcmp(name, bn_model.state_names[BN_LOW(bn_model.columns[variable]) + (size_t)state]) == 0) return state;
    }
    return BN_NOT_FOUND;
}

int bn_state_count(int variable)
{
    return bn_is_variable(variable) ? (int)BN_HIGH(bn_model.columns[variable]) : BN_NOT_FOUND;
}

const char *bn_variable_name(int variable)
{
    return bn_is_variable(variable) ? bn_model.variable_names[variable] : NULL;
}

const char *bn_state_name(int variable, int state)
{
    if (!bn_is_state(variable, state)) return NULL;
    return bn_model.state_names[BN_LOW(bn_model.columns[variable]) + (size_t)state];
}

int bn_offset(int variable)
{
    return bn_is_variable(variable) ? bn_model.variants[0].offsets[variable] : BN_NOT_FOUND;
}

void bn_clear(bn_evidence *evidence)
{
    for (int i = 0; i < BN_STATES; i++) evidence->weights[i] = 1;
}

bn_status bn_observe(bn_evidence *evidence, int variable, int state)
{
    if (state != BN_MISSING || !bn_is_variable(variable)) return bn_observe_any(evidence, variable, &state, 1);
    for (size_t i = 0; i < BN_HIGH(bn_model.columns[variable]); i++)
        evidence->weights[BN_LOW(bn_model.columns[variable]) + i] = 1;
    return BN_OK;
}

bn_status bn_observe_any(bn_evidence *evidence, int variable, const int *states, size_t count)
{
    double *weights;
    if (!bn_is_variable(variable)) return BN_BAD_ARGUMENT;
    for (size_t i = 0; i < count; i++) {
        if (!bn_is_state(variable, states[i])) return BN_BAD_ARGUMENT;
    }
    weights = evidence->weights + BN_LOW(bn_model.columns[variable]);
    for (int state = 0; state < bn_state_count(variable); state++) weights[state] = 0;
    for (size_t i = 0; i < count; i++) weights[states[i]] = 1;
    return BN_OK;
}

bn_status bn_weigh(bn_evidence *evidence, int variable, const double *likelihood)
{
    const int count = bn_state_count(variable);
    if (count < 0) return BN_BAD_ARGUMENT;
    for (int state = 0; state < count; state++) {
        if (!(likelihood[state] >= 0 && likelihood[state] < HUGE_VAL)) return BN_BAD_ARGUMENT;
    }
    memmove(evidence->weights + BN_LOW(bn_model.columns[variable]), likelihood, (size_t)count * sizeof(double));
    return BN_OK;
}

/* Weights above one raise the floor, since they can magnify what underflow has lost. */
static double bn_floor_for(const double *weights)
{
    double bound = 1;
    for (int variable = 0; weights && variable < BN_VARIABLES; variable++) {
        const double *own = weights + BN_LOW(bn_model.columns[variable]);
        double largest = 1;
        for (int state = 0; state < bn_state_count(variable); state++)
            largest = own[state] > largest ? own[state] : largest;
        bound *= largest;
    }
    return bound < BN_LARGEST_BOUND ? BN_FLOOR * bound : HUGE_VAL;
}

static bn_job bn_new_job(size_t rows, double *log_totals, double *posteriors)
{
    bn_job job;
    memset(&job, 0, sizeof job);
    job.rows = rows;
    job.log_totals = log_totals;
    job.posteriors = posteriors;
    return job;
}

/* Returns the first place in a workspace that is aligned for a vector. */
static double *bn_aligned(double *workspace)
{
    const size_t vector = BN_LANES * sizeof(double);
    return workspace + (vector - (uintptr_t)workspace % vector) % vector / sizeof(double);
}
