/* The entry points of the shared library that Python loads. The tables come with each job. */

#include <string.h>

#include "evaluator.c"

int bn_answer_job(const bn_job *job)
{
    return bn_answer(job) > 0;
}

/* Runs one case up to its pieces, and leaves the results in their slots. In logs, the weights come as logarithms. */
void bn_start_case(const bn_job *job, int in_logs)
{
    const bn_mode mode = in_logs ? BN_LOGS : BN_PLAIN;
    bn_load(mode, job, 1);
    memcpy(job->values + BN_FIRST_INDICATOR, job->weights, job->program->indicator_count * sizeof(double));
    bn_run_phase(mode, job, BN_CASE, 1);
}

void bn_continue_case(const bn_job *job, int in_logs, bn_word first_piece, bn_word end_piece)
{
    bn_add_pieces(in_logs ? BN_LOGS : BN_PLAIN, job, first_piece, end_piece, 1);
}
