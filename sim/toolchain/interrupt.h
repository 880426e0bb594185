/* Leaves nothing behind when a run is cut short. */
#pragma once

/* From now on SIGINT, SIGTERM, SIGHUP and SIGQUIT stop the tools that are running and remove their temporary
 * files before they end the program. Call it first in main, before any thread starts. */
void toolchain_clean_up_on_signals(void);
