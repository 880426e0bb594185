#include "isa/opcode.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>
#include <strings.h>

static const OpInfo OPCODES[OP_COUNT] = {
#define OP(name, timing, space, flags) {#name, timing, space, flags, NULL},
#define UNMODELLED(name, feature)                                                                            \
    {#name, CLASS_CONTROL, SPACE_NONE, OPF_UNMODELLED | OPF_SIDE_EFFECT, feature},
#include "isa/opcodes.def"
#undef UNMODELLED
#undef OP
};

const OpInfo *op_info(Opcode op)
{
    assert(op < OP_COUNT);
    return &OPCODES[op];
}

/* Open addressing by name; OP_UNKNOWN marks a free slot. */
enum { INDEX_SLOTS = 1024 };
static_assert(OP_UNKNOWN == 0 && 2 * OP_COUNT < INDEX_SLOTS, "the index must start empty and stay sparse");
static uint16_t index_by_name[INDEX_SLOTS];

static size_t slot_of(const char *name, size_t length)
{
    size_t slot = 0;
    for (size_t i = 0; i < length; i++) slot = slot * 37 + (name[i] & 31); /* the same in either case */
    for (slot %= INDEX_SLOTS; index_by_name[slot] != OP_UNKNOWN; slot = (slot + 1) % INDEX_SLOTS) {
        const char *held = OPCODES[index_by_name[slot]].name;
        if (strlen(held) == length && strncasecmp(held, name, length) == 0) break;
    }
    return slot;
}

static void build_index(void)
{
    for (Opcode op = OP_UNKNOWN + 1; op < OP_COUNT; op++)
        index_by_name[slot_of(OPCODES[op].name, strlen(OPCODES[op].name))] = op;
}

Opcode op_find(const char *name, size_t length)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_index);
    return index_by_name[slot_of(name, length)];
}
