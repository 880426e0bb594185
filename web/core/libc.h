/* What regsim takes from glibc and Emscripten's C library lacks. Every file of the lab's build starts with
 * this. */
#pragma once

/* WebAssembly has one rounding mode, to the nearest even. */
#define roundevenf __builtin_rintf
#define roundeven __builtin_rint

/* Emscripten's malloc has a function of this name too. */
#define bulk_free engine_bulk_free
