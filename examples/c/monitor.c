/* Embeds the pump network: prints the posterior of each variable, given findings on the command line, and
 * whether to replace the bearing. Names that are read at run time are looked up, and the others are constants.
 *
 *     bncompile examples/pump.bif -o pump.c
 *     cc -O2 -I. examples/c/monitor.c pump.c -lm -o monitor
 *     ./monitor Alarm yes Flow low
 */

#include <stdio.h>

#include "pump.h"

int main(int argc, char **argv)
{
    static pump_workspace workspace;
    double marginals[PUMP_MARGINALS];
    pump_evidence evidence;
    pump_status status;

    pump_clear(&evidence);
    for (int i = 1; i < argc; i += 2) {
        const int variable = pump_variable(argv[i]);
        if (pump_observe(&evidence, variable, pump_state(variable, argv[i + 1])) != PUMP_OK) {
            fprintf(stderr, "%s: expected a variable and then one of its states, as listed in pump.h\n", argv[i]);
            return 1;
        }
    }

    status = pump_marginals(&workspace, &evidence, marginals);
    if (status != PUMP_OK) {
        fprintf(stderr, "%s\n", pump_status_text(status));
        return 1;
    }
    for (int variable = 0; variable < PUMP_VARIABLES - PUMP_QUERIES; variable++) {
        const double *posterior = marginals + pump_offset(variable);
        printf("%-12s", pump_variable_name(variable));
        for (int state = 0; state < pump_state_count(variable); state++)
            printf(" %8s %.4f", pump_state_name(variable, state), posterior[state]);
        printf("\n");
    }
    if (marginals[pump_offset(PUMP_VAR_Bearing) + PUMP_STATE_Bearing_failing] > 0.25) printf("Replace the bearing.\n");
    return 0;
}
