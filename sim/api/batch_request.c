/* From the options of one input of a batch, and those that all share, to its request. */
#include "api/options.h"

static bool replaces(const OptionValues *own, OptionId id)
{
    bool lists_variants = id == OPTION_VARIANTS || id == OPTION_CAPS;
    return lists_variants ? option_given(own, OPTION_VARIANTS) || option_given(own, OPTION_CAPS)
                          : option_given(own, id);
}

bool batch_request_from_options(const OptionValues *common, const OptionValues *own, Arena *arena,
                                Request *request, Diag *diag)
{
    OptionValues both = *own; /* it only borrows their lists */
    both.workers = common->workers;
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (!replaces(own, id)) both.values[id] = common->values[id];
        /* A request may outlive the lists. */
        both.values[id].items =
            arena_copy(arena, both.values[id].items, both.values[id].count, sizeof(const char *));
    }
    if (options_have_axes(&both))
        return diag_fail(diag, "--vary, --shard and a list of GPUs take one input at a time");
    if (!lone_request_from_options(&both, arena, request, diag)) return false;
    request->screens = option_given(&both, OPTION_SCREEN);
    request->suggest = !option_given(&both, OPTION_NO_ADVICE);
    request->page_sweeps = 0; /* as for any study, the page has the charts only */
    return true;
}
