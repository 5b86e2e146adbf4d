/* What a caller can ask of a block besides its size and alignment. */
#pragma once

enum block_flags {
    BLOCK_ZEROED = 1,
    BLOCK_GROWING = 2, /* it replaces a smaller block, and is likely to grow again */
    BLOCK_HUGE = 4,    /* on transparent huge pages */
};
