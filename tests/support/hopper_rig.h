/* Pieces of listings for Hopper's units, and a replay of a block by its records alone, as the engine does it.
 */
#pragma once

#include "support/exec_rig.h"

enum { MAX_TRIPS = 16, MAX_KEPT = 8 };

typedef struct {
    uint32_t arrived, needed, phases, awaited[MAX_CTA_WARPS];
    int64_t bytes_due;
} ReplayedObject;

typedef struct {
    double insts, waits; /* by weight */
    uint64_t visits, remote_records;
    ReplayedObject objects[SYNC_OBJECTS];
    unsigned access_count; /* the first ones, of bulk copies, textures and other CTAs' memory */
    struct {
        Access access;
        Box box;
        uint64_t offsets[WARP_SIZE]; /* in the first buffer */
    } kept[MAX_KEPT];
} Replay;

/* Fails the test at a wait that nothing ends, or a phase that is left open. */
Replay *replay_block(ExecRig *rig, uint64_t block, uint32_t max_trips);
bool assumes(const ExecRig *rig, const char *kind);
/* Stores R4 after `code`. `out` is where the pointer to the results lies. */
void load_storing(ExecRig *rig, const char *code, unsigned out, unsigned blocks, unsigned threads,
                  const char *arguments);

/* R0 is the thread, and UR20 the start of the CTA's own shared memory. */
#define START "S2R R0, SR_TID.X; S2UR UR20, SR_CgaCtaId; USHF.L.U32 UR20, UR20, 0x18, URZ;"
#define INIT(offset, count) INIT_TO(offset, count)
#define INIT_TO(offset, count)                                                                               \
    "UMOV UR4, " #count "; UIADD3 UR4, -UR4, 0x100000, URZ; USHF.L.U32 UR5, UR4, 0xb, URZ;"                  \
    "USHF.L.U32 UR4, UR4, 0x1, URZ; SYNCS.EXCH.64 URZ, [UR20+" #offset "], UR4;"
#define IN_WARP_0(code) "ISETP.GE.AND P0, PT, R0, 0x20, PT; @P0 BRA `(ready);" code "ready: BAR.SYNC 0x0;"
#define ONLY_THREAD(thread) "ISETP.NE.AND P6, PT, R0, " #thread ", PT; @P6 EXIT;"
#define WAIT(label, address, parity)                                                                         \
    label ": SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [" address "], " parity "; @!P0 BRA `(" label ");"
/* A map is aligned, so padding comes before it. */
#define PAD "struct:pad:48 "
#define FIRST_MAP "ULDC.64 UR6, c[0x0][0x198]; UIADD3 UR6, UR6, 0x30, URZ;"

#define TILES(label, body)                                                                                   \
    label ": NOP;" body "IADD3 R3, R3, 0x1, RZ; ISETP.LT.AND P3, PT, R3, R10, PT; @P3 BRA `(" label ");"
#define CLUSTER_SYNC "UCGABAR_ARV; UCGABAR_WAIT;"
/* R6 is the next rank of four, and R5 this CTA's. */
#define NEXT_RANK "S2R R5, SR_CgaCtaId; IADD3 R6, R5, 0x1, RZ; LOP3.LUT R6, R6, 0x3, RZ, 0xc0, !PT;"
