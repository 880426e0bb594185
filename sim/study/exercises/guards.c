/* A trace gets faster when it does less, so a changed one must still do the work of the original. */
#include <inttypes.h>
#include <string.h>

#include "study/exercises/set.h"

static bool same_launch(const Launch *one, const Launch *other)
{
    const Dim3 ones[] = {one->grid, one->cta, launch_cluster(one)};
    const Dim3 others[] = {other->grid, other->cta, launch_cluster(other)};
    return memcmp(ones, others, sizeof ones) == 0;
}

static const char *missing_operations(const TraceWork *original, const TraceWork *changed,
                                      const Allowances *allowed, Arena *arena)
{
    for (Opcode op = 0; op < OP_COUNT; op++)
        if (changed->amounts[op] < original->amounts[op] && !allowed->fewer[op])
            return arena_format(arena,
                                "it does %.0f %s of %s where the original does %.0f; one whose result is "
                                "never used does not count",
                                changed->amounts[op], op_info(op)->space == SPACE_NONE ? "lanes" : "bytes",
                                op_info(op)->name, original->amounts[op]);
    return NULL;
}

static const char *word_fault(const GlobalWord *word, const GlobalWord *changed, const Allowances *allowed)
{
    if (word->is_loaded && !(changed && changed->is_loaded)) return "is no longer loaded and used";
    if (!word->is_stored) return NULL;
    if (!changed || !changed->is_stored) return "is no longer stored";
    Lineage before = word->stored, after = changed->stored;
    if (!allowed->results && (before.least != after.least || before.most != after.most))
        return "is made from other words of memory than before";
    if (!allowed->results && before.opcodes & ~after.opcodes)
        return "is made by other operations than before";
    if (!allowed->results && !allowed->chains && after.chain < before.chain)
        return "comes from a shorter chain of operations than before";
    return NULL;
}

const char *work_missing(const TraceWork *original, const TraceWork *changed, const Allowances *allowed,
                         Arena *arena)
{
    if (!allowed->launch && !same_launch(&original->launch, &changed->launch))
        return "the grid and the block must stay as they are";
    if (changed->shares_work && !original->shares_work)
        return "'work_queue' only claims that blocks are even";
    const char *missing = missing_operations(original, changed, allowed, arena);
    if (missing) return missing;
    for (const GlobalWord *word = original->words.items; word < original->words.items + original->words.count;
         word++) {
        const char *fault = word_fault(word, work_word(changed, word->buffer, word->offset), allowed);
        if (fault) return arena_format(arena, "%s[%" PRIu64 "] %s", word->buffer, word->offset, fault);
    }
    if (!allowed->results && changed->shared_words < original->shared_words)
        return "it reads fewer different words of shared memory than the original";
    if (!allowed->inputs && changed->inputs < original->inputs)
        return "it no longer uses all of the original's inputs";
    /* A deeper ring of buffers waits less often. */
    if (!allowed->waits && 2 * changed->waits < original->waits) return "most of its waits are gone";
    return NULL;
}
