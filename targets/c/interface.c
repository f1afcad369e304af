/* The questions of an ordinary model. */

#include "evidence.c"

/* In place of a variable: what else a call may ask for. */
enum { BN_TOTAL_ONLY = -3, BN_ALL_TARGETS = -4, BN_FIRST_QUERY = BN_VARIABLES - BN_QUERIES };

static int bn_is_given(const bn_job *job, int query)
{
    const double *weights = job->weights ? job->weights + BN_LOW(bn_model.columns[query]) : NULL;
    for (size_t row = 0; job->findings && row < job->rows; row++) {
        if (job->findings[row * BN_VARIABLES + (size_t)query] != BN_MISSING) return 1;
    }
    for (int state = 0; weights && state < bn_state_count(query); state++) {
        if (weights[state] != 1) return 1;
    }
    return 0;
}

/* The first circuit, and so the smallest, that knows the queries that are asked for or given. */
static const bn_variant *bn_choose(const bn_job *job, int asked)
{
    for (size_t i = 0; i < bn_model.variant_count; i++) {
        const bn_variant *variant = bn_model.variants + i;
        int query = BN_FIRST_QUERY;
        while (query < BN_VARIABLES && (variant->offsets[query] >= 0 || (query != asked && !bn_is_given(job, query))))
            query++;
        if (query == BN_VARIABLES) return variant;
    }
    return NULL;
}

/* Completes a job that has its evidence and its outputs, and runs it. */
static bn_status bn_ask(bn_job *job, double *workspace, int asked)
{
    const bn_variant *variant = bn_choose(job, asked);
    if (!variant) return BN_NOT_COMPILED;
    if (asked >= 0) {
        if (variant->offsets[asked] < 0) return BN_NOT_COMPILED;
        job->first_ratio = (size_t)variant->offsets[asked];
        job->ratio_count = (size_t)bn_state_count(asked);
    } else if (asked == BN_ALL_TARGETS) {
        job->ratio_count = BN_MARGINALS;
    }
    job->program = &variant->program;
    job->values = bn_aligned(workspace);
    job->lanes = job->findings ? variant->lanes : 1;
    job->floor = bn_floor_for(job->weights);
    job->row_step = job->ratio_count;
    job->state_step = 1;
    return bn_answer_in_doubles(job) && bn_answer_in_logs(job) ? BN_IMPOSSIBLE : BN_OK;
}

static bn_status bn_ask_one(bn_workspace *workspace, const bn_evidence *evidence, int asked, double *log_total,
    double *posteriors)
{
    bn_job job = bn_new_job(1, log_total, posteriors);
    job.weights = evidence ? evidence->weights : NULL;
    return bn_ask(&job, workspace->values, asked);
}

static bn_status bn_ask_many(bn_batch_workspace *workspace, const int *cases, size_t rows, int asked,
    double *log_totals, double *posteriors)
{
    bn_job job = bn_new_job(rows, log_totals, posteriors);
    for (size_t row = 0; row < rows; row++) {
        for (int variable = 0; variable < BN_VARIABLES; variable++) {
            const int state = cases[row * BN_VARIABLES + (size_t)variable];
            if (state < BN_MISSING || state >= bn_state_count(variable)) return BN_BAD_ARGUMENT;
        }
    }
    job.columns = bn_model.columns;
    job.column_count = BN_VARIABLES;
    job.findings = cases;
    return bn_ask(&job, workspace->values, asked);
}

bn_status bn_probability(bn_workspace *workspace, const bn_evidence *evidence, double *probability)
{
    double log_probability = (double)NAN;
    const bn_status status = bn_log_probability(workspace, evidence, &log_probability);
    *probability = exp(log_probability);
    return status;
}

bn_status bn_log_probability(bn_workspace *workspace, const bn_evidence *evidence, double *log_probability)
{
    return bn_ask_one(workspace, evidence, BN_TOTAL_ONLY, log_probability, NULL);
}

bn_status bn_posterior(bn_workspace *workspace, const bn_evidence *evidence, int variable, double *posterior)
{
    double log_total;
    if (!bn_is_variable(variable)) return BN_BAD_ARGUMENT;
    return bn_ask_one(workspace, evidence, variable, &log_total, posterior);
}

bn_status bn_marginals(bn_workspace *workspace, const bn_evidence *evidence, double *marginals)
{
    double log_total;
    return bn_ask_one(workspace, evidence, BN_ALL_TARGETS, &log_total, marginals);
}

bn_status bn_batch_log_probability(bn_batch_workspace *workspace, const int *cases, size_t rows,
    double *log_probabilities)
{
    return bn_ask_many(workspace, cases, rows, BN_TOTAL_ONLY, log_probabilities, NULL);
}

bn_status bn_batch_posterior(bn_batch_workspace *workspace, const int *cases, size_t rows, int variable,
    double *log_probabilities, double *posteriors)
{
    if (!bn_is_variable(variable)) return BN_BAD_ARGUMENT;
    return bn_ask_many(workspace, cases, rows, variable, log_probabilities, posteriors);
}

bn_status bn_batch_marginals(bn_batch_workspace *workspace, const int *cases, size_t rows,
    double *log_probabilities, double *marginals)
{
    return bn_ask_many(workspace, cases, rows, BN_ALL_TARGETS, log_probabilities, marginals);
}
