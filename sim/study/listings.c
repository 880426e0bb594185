/* Gathers the builds whose machine code is still to be read, for one call of the disassembler. */
#include "study/pipeline.h"

typedef VEC(ModuleBuild) UnreadBuilds;

static bool repeats_a_build(const Pipeline *pipeline, const Row *row)
{
    for (const Row *earlier = pipeline->sweep->rows; earlier < row; earlier++)
        if (earlier->status == ROW_OK && digest_equal(row->code, earlier->code)) return true;
    return digest_equal(row->code, pipeline->subject->original_code);
}

static void add_unread_rows(const Pipeline *pipeline, size_t first, UnreadBuilds *builds)
{
    const Subject *subject = pipeline->subject;
    for (size_t i = first; subject->allocator == ALLOCATOR_PTXAS && i < pipeline->sweep->built_count; i++) {
        const Row *row = &pipeline->sweep->rows[i];
        if (row->status == ROW_OK && !row->program.insts && !pipeline->builds[i].listing.size &&
            !repeats_a_build(pipeline, row))
            VEC_PUSH(builds, (ModuleBuild){subject->compiled.module, &pipeline->builds[i]});
    }
}

static bool disassemble_and_free(UnreadBuilds *builds, Workers workers, Diag *diag)
{
    if (builds->count) workers_report(workers, "disassembling", 0, 0);
    bool ok = builds_disassemble(builds->items, builds->count, workers.jobs, diag);
    VEC_FREE(builds);
    return ok;
}

bool pipeline_disassemble(const Pipeline *pipeline, size_t first, Diag *diag)
{
    UnreadBuilds builds = {0};
    add_unread_rows(pipeline, first, &builds);
    return disassemble_and_free(&builds, pipeline->request->workers, diag);
}

void pipelines_disassemble(const Pipeline *pipelines, size_t count, Workers workers)
{
    UnreadBuilds builds = {0};
    for (const Pipeline *pipeline = pipelines; pipeline < pipelines + count; pipeline++) {
        Subject *subject = pipeline->own_subject;
        if (!subject || !subject->is_unread) continue;
        VEC_PUSH(&builds, (ModuleBuild){subject->compiled.module, &subject->compiled.default_build});
        add_unread_rows(pipeline, 0, &builds);
    }
    Diag unheard = {0};
    disassemble_and_free(&builds, workers, &unheard);
    diag_free(&unheard);
}
