#include "alloc/occupants.h"

void occupants_init(Occupants *occupants, const Code *code, uint32_t count)
{
    *occupants = (Occupants){.ranges = find_ranges(code),
                             .taken = xcalloc(gap_count(code), sizeof(RegisterSet)),
                             .gap_count = gap_count(code)};
    for (uint32_t reg = count; reg < REGISTERS_PER_FILE; reg++) set_add(&occupants->unusable, reg);
}

void occupants_free(Occupants *occupants)
{
    ranges_free(&occupants->ranges);
    free(occupants->taken);
}

RegisterSet occupants_blocking(const Occupants *occupants, uint32_t value)
{
    enum { GAPS_BETWEEN_LOOKS = 64 };
    RegisterSet blocking = occupants->unusable;
    FOR_LIST (index, &occupants->ranges.of_value, value) {
        Segment segment = occupants->ranges.segments.items[*index];
        for (uint32_t gap = segment.first; gap <= segment.last; gap++) {
            blocking = set_union(blocking, occupants->taken[gap]);
            if (gap % GAPS_BETWEEN_LOOKS == 0 && set_first_absent(&blocking) == NONE) return blocking;
        }
    }
    return blocking;
}

void occupants_claim(Occupants *occupants, uint32_t value, uint32_t reg)
{
    FOR_LIST (index, &occupants->ranges.of_value, value) {
        Segment segment = occupants->ranges.segments.items[*index];
        for (uint32_t gap = segment.first; gap <= segment.last; gap++) set_add(&occupants->taken[gap], reg);
    }
}
