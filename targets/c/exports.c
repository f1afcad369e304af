/* The entry points of the shared library that Python loads. The tables come with each job.
 *
 * `walks.c` has one more. A `semiring` is one of the first three modes.
 */

#include "shipping.c"
#include "team.c"
#include "walks.c"

/* Answers every row of a job. Returns whether some row cannot be trusted in plain doubles. */
int bn_answer_rows(bn_job *job, int semiring)
{
    bn_team team;
    size_t untrusted = 0;
    bn_start_team(&team, job);
    if (semiring == BN_PLAIN) untrusted = bn_answer_in_doubles(job);
    else bn_answer_in_logs(job);
    bn_dismiss_team(&team);
    return untrusted > 0;
}

/* The same in plain doubles. Each argument costs Python a noticeable part of a small case. */
int bn_answer_case(bn_job *job)
{
    return bn_answer_rows(job, BN_PLAIN);
}

/* Runs the phases of one case from `first_phase` to `last_phase`, and leaves the results in their slots. */
void bn_run_phases(bn_job *job, int semiring, int first_phase, int last_phase, bn_word first_piece, bn_word end_piece)
{
    const bn_mode mode = (bn_mode)semiring;
    bn_team team;
    bn_start_team(&team, job);
    for (int phase = first_phase; phase <= last_phase; phase++) {
        if (phase == BN_FIXED) bn_load(mode, job, 1);
        else if (phase == BN_PIECE) bn_add_pieces(mode, job, first_piece, end_piece, 1);
        else bn_run_phase(mode, job, (bn_phase)phase, 1);
    }
    bn_dismiss_team(&team);
}

/* Runs the code of a piece once, with the selectors as they stand. */
void bn_run_selected(bn_job *job, int semiring)
{
    job->lead = NULL;
    bn_run_phase((bn_mode)semiring, job, BN_PIECE, 1);
}
