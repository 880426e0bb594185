#include "study/variants.h"

#include "base/words.h"

void variants_add(VariantList *list, Variant variant)
{
    for (size_t i = 0; i < list->count; i++) {
        const Variant *old = &list->items[i];
        if (old->kind == variant.kind && old->value == variant.value &&
            old->spill_to_shared == variant.spill_to_shared)
            return;
    }
    VEC_PUSH(list, variant);
}

bool variants_parse(const char *text, VariantList *list, Diag *diag)
{
    Arena arena = {0};
    WordList words = list_split(text, ',', &arena);
    bool ok = true;
    for (size_t i = 0; ok && i < words.count; i++) {
        Variant variant;
        ok = variant_parse(words.items[i], &variant, diag);
        if (ok) variants_add(list, variant);
    }
    arena_free(&arena);
    return ok;
}

bool variants_parse_caps(const char *text, VariantList *list, Diag *diag)
{
    Arena arena = {0};
    WordList words;
    variants_add(list, (Variant){.kind = VARIANT_DEFAULT});
    bool ok = list_expand(text, &arena, &words, diag);
    for (size_t i = 0; ok && i < words.count; i++) {
        int64_t cap;
        ok = parse_integer(words.items[i], 1, MAX_REGISTER_CAP, "a cap", NULL, &cap, diag);
        if (ok) variants_add(list, (Variant){.kind = VARIANT_CAP, .value = (unsigned)cap});
    }
    arena_free(&arena);
    return ok;
}

void variants_of_steps(const Subject *subject, const Machine *machine, VariantList *list)
{
    variants_add(list, (Variant){.kind = VARIANT_DEFAULT});
    BlockDemand demand = subject_demand(subject, &subject->original->resources);
    for (uint32_t blocks = (uint32_t)machine->sm_max_blocks; blocks; blocks--) {
        uint32_t cap = occupancy_register_limit(machine, demand, blocks);
        if (cap >= machine->registers_min_cap)
            variants_add(list, (Variant){.kind = VARIANT_CAP, .value = cap});
    }
}
