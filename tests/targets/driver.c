/* Makes the calls of model.h that it reads from standard input. Each reply is a line: a status, then numbers.
 * Names come as their length and their bytes. Every buffer has its exact size, for the sanitizers to guard. */

#include <stdio.h>
#include <stdlib.h>

#include "model.h"

static double number(void)
{
    double value;
    if (scanf("%lf", &value) != 1) exit(2);
    return value;
}

static int integer(void)
{
    return (int)number();
}

static int look_up(int variable)
{
    const int length = integer();
    char *name = (char *)calloc((size_t)length + 1, 1);
    int found;
    for (int i = 0; i < length; i++) name[i] = (char)integer();
    found = variable < 0 ? model_variable(name) : model_state(variable, name);
    free(name);
    return found;
}

static double *doubles(size_t count)
{
    return (double *)calloc(count ? count : 1, sizeof(double));
}

static void reply(int status, double *numbers, size_t count)
{
    printf("%d", status);
    for (size_t i = 0; i < count; i++) printf(" %.17g", numbers[i]);
    printf("\n");
    fflush(stdout);
    free(numbers);
}

static void enter(model_evidence *evidence, char kind)
{
    const int variable = integer(), count = integer();
    double *weights = doubles((size_t)count);
    int *states = (int *)calloc((size_t)count + 1, sizeof(int));
    for (int i = 0; i < count; i++) {
        if (kind == 'w') weights[i] = number();
        else states[i] = integer();
    }
    if (kind == 'w') reply(model_weigh(evidence, variable, weights), weights, 0);
    else if (kind == 'a') reply(model_observe_any(evidence, variable, states, (size_t)count), weights, 0);
    else reply(model_observe(evidence, variable, states[0]), weights, 0);
    free(states);
}

static void ask_one(const model_evidence *evidence, char kind)
{
    model_workspace *workspace = (model_workspace *)malloc(sizeof *workspace);
    const int variable = integer();
    const size_t count = (size_t)integer();
    double *out = doubles(count);
    if (kind == 'p') reply(model_posterior(workspace, evidence, variable, out), out, count);
    else if (kind == 'm') reply(model_marginals(workspace, evidence, out), out, count);
    else if (kind == 'l') reply(model_log_probability(workspace, evidence, out), out, count);
    else reply(model_probability(workspace, evidence, out), out, count);
    free(workspace);
}

static void ask_many(char kind)
{
    model_batch_workspace *workspace = (model_batch_workspace *)malloc(sizeof *workspace);
    const int variable = integer();
    const size_t count = (size_t)integer(), rows = (size_t)integer();
    int *cases = (int *)calloc(rows ? rows * MODEL_VARIABLES : 1, sizeof(int));
    double *logs = doubles(rows), *out = doubles(rows * count);
    for (size_t i = 0; i < rows * MODEL_VARIABLES; i++) cases[i] = integer();
    if (kind == 'L') reply(model_batch_log_probability(workspace, cases, rows, out), out, rows);
    else if (kind == 'P') reply(model_batch_posterior(workspace, cases, rows, variable, logs, out), out, rows * count);
    else reply(model_batch_marginals(workspace, cases, rows, logs, out), out, rows * count);
    free(workspace);
    free(cases);
    free(logs);
}

int main(void)
{
    static model_evidence evidence;
    char kind;
    while (scanf(" %c", &kind) == 1) {
        switch (kind) {
        case 'n': reply(look_up(integer()), NULL, 0); break;
        case 'f': reply(model_offset(integer()), NULL, 0); break;
        case 'c': model_clear(&evidence); reply(0, NULL, 0); break;
        case 'o': case 'a': case 'w': enter(&evidence, kind); break;
        case 'L': case 'P': case 'M': ask_many(kind); break;
        default: ask_one(&evidence, kind);
        }
    }
    return 0;
}
