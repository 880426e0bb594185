#include "validate/inject/inject.h"

static uint64_t end_of(const LiveMemory *range)
{
    return range->address + range->size;
}

static size_t first_ending_after(const LiveAllocations *all, uint64_t address)
{
    size_t low = 0, high = all->ranges.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (end_of(&all->ranges.items[middle]) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert(LiveAllocations *all, size_t index, uint64_t address, uint64_t end, bool is_mapping)
{
    size_t later = all->ranges.count - index;
    VEC_PUSH(&all->ranges, (LiveMemory){0});
    VEC_PUSH(&all->is_mapping, false);
    memmove(all->ranges.items + index + 1, all->ranges.items + index, later * sizeof(LiveMemory));
    memmove(all->is_mapping.items + index + 1, all->is_mapping.items + index, later * sizeof(bool));
    all->ranges.items[index] = (LiveMemory){.address = address, .size = end - address};
    all->is_mapping.items[index] = is_mapping;
}

static LiveMemory take_out(LiveAllocations *all, size_t index)
{
    LiveMemory range = all->ranges.items[index];
    size_t later = (all->is_mapping.count = --all->ranges.count) - index;
    memmove(all->ranges.items + index, all->ranges.items + index + 1, later * sizeof(LiveMemory));
    memmove(all->is_mapping.items + index, all->is_mapping.items + index + 1, later * sizeof(bool));
    return range;
}

/* An allocation goes whole, and a mapping keeps what lies outside. */
void allocations_remove(LiveAllocations *all, uint64_t address, uint64_t size)
{
    uint64_t end = address + size;
    size_t index = first_ending_after(all, address);
    while (index < all->ranges.count && all->ranges.items[index].address < end) {
        bool is_mapping = all->is_mapping.items[index];
        LiveMemory range = take_out(all, index);
        if (is_mapping && range.address < address) insert(all, index++, range.address, address, true);
        if (is_mapping && end_of(&range) > end) insert(all, index++, end, end_of(&range), true);
    }
}

LiveMemory *allocations_add(LiveAllocations *all, uint64_t address, uint64_t size, bool is_mapping)
{
    if (!address || !size) return NULL;
    allocations_remove(all, address, size);
    uint64_t end = address + size;
    size_t index = first_ending_after(all, address);
    if (is_mapping && index < all->ranges.count && all->is_mapping.items[index] &&
        all->ranges.items[index].address == end)
        end += take_out(all, index).size;
    if (is_mapping && index && all->is_mapping.items[index - 1] &&
        end_of(&all->ranges.items[index - 1]) == address)
        address = take_out(all, --index).address;
    insert(all, index, address, end, is_mapping);
    return &all->ranges.items[index];
}

const LiveMemory *allocations_find(const LiveAllocations *all, uint64_t address)
{
    size_t index = first_ending_after(all, address);
    return index < all->ranges.count && all->ranges.items[index].address <= address
               ? &all->ranges.items[index]
               : NULL;
}
