#include "exec/loops.h"
bool loops_enter_block(Warp *warp, const BlockPlan *block)
{
    return warp && block;
}
void loops_watch(Warp *warp, const Operands *x)
{
    (void)warp, (void)x;
}
bool loops_wake(Warp *warp)
{
    return !warp;
}
bool loops_settle(BlockRun *run)
{
    return !run;
}
void loops_free(Warp *warp)
{
    (void)warp;
}
