#include "study/diff.h"

#include <string.h>

static bool open_in_order(Diff *diff, const DiffSide sides[2], int first, Diag *diag)
{
    diff->subjects[first] = subject_open(&sides[first].request, &sides[first].machine, diag);
    if (!diff->subjects[first]) return false;
    Request request = sides[!first].request;
    request.lender = diff->subjects[first];
    diff->subjects[!first] = subject_open(&request, &sides[!first].machine, diag);
    return diff->subjects[!first] != NULL;
}

static bool open_subjects(Diff *diff, const DiffSide sides[2], Diag *diag)
{
    Diag forward = {0}, backward = {0};
    bool ok = open_in_order(diff, sides, 0, &forward);
    if (!diff->subjects[0] && strcmp(sides[0].request.path, sides[1].request.path) != 0)
        ok = open_in_order(diff, sides, 1, &backward);
    diag_merge(diag, diff->subjects[1] && forward.message ? &backward : &forward);
    diag_free(&forward);
    diag_free(&backward);
    return ok;
}

bool diff_run(Diff *diff, const DiffSide sides[2], Diag *diag)
{
    *diff = (Diff){0};
    if (!open_subjects(diff, sides, diag)) return false;
    for (int side = 0; side < 2; side++)
        if (!sweep_one(&diff->sweeps[side], diff->subjects[side], &sides[side].machine, sides[side].variant,
                       diag))
            return false;
    const Launch *a = &diff->subjects[0]->launch, *b = &diff->subjects[1]->launch;
    if (dim3_count(a->grid) * dim3_count(a->block) != dim3_count(b->grid) * dim3_count(b->block))
        diag_warn(diag, "A and B launch different numbers of threads; assuming that they do the same work");
    for (const Sweep *sweep = diff->sweeps; sweep < diff->sweeps + 2; sweep++)
        diff->ratio_error = MAX(diff->ratio_error, sweep->rows->is_compilers_code ? sweep->machine.error_ratio
                                                                                  : sweep->ratio_error);
    diff->both_timed = diff->sweeps[0].best && diff->sweeps[1].best;
    if (diff->both_timed)
        diff->slowdown =
            diff->sweeps[1].best->prediction.time_us / diff->sweeps[0].best->prediction.time_us - 1;
    return true;
}

bool diff_check_slowdown(const Diff *diff, double percent, Diag *diag)
{
    const Row *b = diff->sweeps[1].rows;
    if (b->status != ROW_OK)
        diag_record(diag, STATUS_CHECK_FAILED, NULL, "B does not run: %s", b->reason);
    else if (100 * diff->slowdown > percent)
        diag_record(diag, STATUS_CHECK_FAILED, NULL, "B is %.1f%% slower than A, and the limit is %g%%",
                    100 * diff->slowdown, percent);
    else
        return true;
    return false;
}

void diff_free(Diff *diff)
{
    for (int side = 0; side < 2; side++) sweep_free(&diff->sweeps[side]);
    for (int side = 0; side < 2; side++) subject_free(diff->subjects[side]);
}
