typedef enum {
    BN_OK,
    BN_IMPOSSIBLE,   /* The evidence has probability zero. Posteriors are NaN. */
    BN_BAD_ARGUMENT, /* An unknown variable or state, or a weight that is negative or not finite. */
    BN_NOT_COMPILED  /* The variable is not among the --targets, or these queries have no circuit in common. */
} bn_status;

const char *bn_status_text(bn_status status);

/* Names. Variables, queries and states are numbered from 0, and their names are UTF-8. A look-up that fails
 * returns BN_NOT_FOUND or NULL. Every call refuses BN_NOT_FOUND, so a misspelled name never passes for a gap. */

#define BN_MISSING (-1)
#define BN_NOT_FOUND (-2)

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
