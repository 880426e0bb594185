/* Which buffers each global access can reach. */
#pragma once

#include "exec/code.h"

/* Narrows Operation.loads and Operation.stores to the buffers whose pointers flow into the address, so that
 * loading indices from one buffer does not make the values stored to another one needed. */
void narrow_to_origins(Code *code);
