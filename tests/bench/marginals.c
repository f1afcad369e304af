/* Prints the seconds that all marginals of a case take. Its argument is a file with a row of positions for each case. */

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "model.h"

enum { CASES = 16 };

static model_workspace workspace;
static model_evidence evidence;
static double marginals[MODEL_MARGINALS];
static struct {
    int count, variables[MODEL_VARIABLES], states[MODEL_VARIABLES];
} cases[CASES];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void answer(long number)
{
    model_clear(&evidence);
    for (int i = 0; i < cases[number].count; i++)
        model_observe(&evidence, cases[number].variables[i], cases[number].states[i]);
    model_marginals(&workspace, &evidence, marginals);
}

int main(int count, char **arguments)
{
    FILE *file = fopen(arguments[count - 1], "r");
    double best = HUGE_VAL;
    for (int i = 0, state; i < CASES * MODEL_VARIABLES && fscanf(file, "%d", &state) == 1; i++) {
        const int row = i / MODEL_VARIABLES;
        if (state < 0) continue;
        cases[row].variables[cases[row].count] = i % MODEL_VARIABLES;
        cases[row].states[cases[row].count++] = state;
    }
    /* The best spell of at least two milliseconds counts. */
    const double end = now() + 0.3;
    for (long calls = 1, done = 0; now() < end;) {
        const double start = now();
        for (long i = 0; i < calls; i++) answer(done++ % CASES);
        const double spell = now() - start;
        if (spell < 2e-3) calls *= 2;
        else best = fmin(best, spell / calls);
    }
    printf("%g\n", best);
    return 0;
}
