typedef enum {
    BN_OK,
    BN_IMPOSSIBLE,   /* The evidence has probability zero. Posteriors are NaN. */
    BN_BAD_ARGUMENT, /* An unknown variable or state, or a weight that is negative or not finite. */
    BN_NOT_COMPILED  /* The variable is not among the --targets, or these queries have no circuit in common. */
} bn_status;

const char *bn_status_text(bn_status status);

/* Names. Variables, queries and states are numbered from 0, and their names are UTF-8. A look-up that fails
 * returns BN_NOT_FOUND or NULL. Every call refuses BN_NOT_FOUND, so a misspelled name never passes for a gap. */

enum { BN_MISSING = -1, BN_NOT_FOUND = -2 };

int bn_variable(const char *name);
int bn_state(int variable, const char *name);
int bn_state_count(int variable);
const char *bn_variable_name(int variable);
const char *bn_state_name(int variable, int state);

/* Where the states of a variable start among the BN_MARGINALS numbers of all marginals. */
int bn_offset(int variable);

/* Evidence. Clear it before its first use. Each call replaces what was known about that variable; one that
 * fails changes nothing. Where a call reads evidence, NULL stands for none. */

typedef struct {
    double weights[BN_STATES];
} bn_evidence;

void bn_clear(bn_evidence *evidence);

/* A finding, or BN_MISSING to take one back. */
bn_status bn_observe(bn_evidence *evidence, int variable, int state);

/* One of `count` states. */
bn_status bn_observe_any(bn_evidence *evidence, int variable, const int *states, size_t count);

/* A likelihood: a weight for each state. They need not sum to one. */
bn_status bn_weigh(bn_evidence *evidence, int variable, const double *likelihood);

/* One case. A workspace needs no setting up and keeps nothing between calls; each thread needs its own. It may
 * be too large for the stack, so make it static or allocate it. */

typedef struct {
    double values[BN_WORKSPACE_DOUBLES];
} bn_workspace;

/* P(evidence), which is 0 if it is impossible or too small for a double; and ln P(evidence), however small. */
bn_status bn_probability(bn_workspace *workspace, const bn_evidence *evidence, double *probability);
bn_status bn_log_probability(bn_workspace *workspace, const bn_evidence *evidence, double *log_probability);

/* P(state | evidence) for each state of one variable or query. */
bn_status bn_posterior(bn_workspace *workspace, const bn_evidence *evidence, int variable, double *posterior);

/* The posteriors of all network variables among the targets, in BN_MARGINALS numbers, for the cost of one. */
bn_status bn_marginals(bn_workspace *workspace, const bn_evidence *evidence, double *marginals);

/* Batches, which run several cases to a vector. A row of `cases` is BN_VARIABLES states, each of which may be
 * BN_MISSING. `log_probabilities` gets a number for each row; the last argument gets a row for each row.
 * An impossible row scores minus infinity and makes the status BN_IMPOSSIBLE; the other rows are still answered. */

typedef struct {
    double values[BN_BATCH_WORKSPACE_DOUBLES];
} bn_batch_workspace;

bn_status bn_batch_log_probability(bn_batch_workspace *workspace, const int *cases, size_t rows,
    double *log_probabilities);
bn_status bn_batch_posterior(bn_batch_workspace *workspace, const int *cases, size_t rows, int variable,
    double *log_probabilities, double *posteriors);
bn_status bn_batch_marginals(bn_batch_workspace *workspace, const int *cases, size_t rows,
    double *log_probabilities, double *marginals);
