/* The shape of the tables that describe one model. */

#include "evaluator.c"

/* A circuit of the network, with some of the queries. */
typedef struct {
    bn_program program;
    size_t lanes;       /* Of a batch. */
    const int *offsets; /* Where each variable's posterior starts among the ratios; negative if it has none. */
} bn_variant;

typedef struct {
    const char *const *variable_names, *const *state_names;
    const int *by_name;         /* The variables in the order of strcmp. */
    const bn_word *columns;     /* The first state and the number of states of each variable. */
    const bn_variant *variants; /* The network alone, then in order of size. */
    size_t variant_count;
} bn_tables;
