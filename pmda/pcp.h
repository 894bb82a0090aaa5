/* PCP's headers, in the part that versions 6 and 7 share. */
#pragma once

#include <pcp/pmapi.h>
#include <pcp/pmda.h>

/* PCP 7 defines this for the structure that PCP 6 calls pmResult. */
#ifndef pmdaResult
#define pmdaResult pmResult
#endif
