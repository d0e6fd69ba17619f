#include "device/nvidia/imitation.h"

#include "base/error.h"
#include "base/integers.h"

#include <stdlib.h>
#include <string.h>

enum { warp = 32 };

static const gd_imitation cards[] = {
    { .key = "rtx2060",
      .name = "RTX 2060",
      .limits = { .arch = 75,
                  .sm_count = 30,
                  .shared_bytes_per_block = 64 << 10,
                  .l2_bytes = 3 << 20 },
      .threads_per_sm = 1024,
      .blocks_per_sm = 16,
      .shared_granule = 256 },
    { .key = "rtx3080",
      .name = "RTX 3080",
      .limits = { .arch = 86,
                  .sm_count = 68,
                  .shared_bytes_per_block = 99 << 10,
                  .l2_bytes = 5 << 20 },
      .threads_per_sm = 1536,
      .blocks_per_sm = 16,
      .reserved_bytes = 1 << 10,
      .shared_granule = 128 },
};

gpudsp_status gd_imitation_for(const gpudsp_internal_limits* real,
                               const gd_imitation** found)
{
    const char* key = getenv("GPUDSP_IMITATE");
    *found = NULL;
    if (!key || !*key)
        return GPUDSP_OK;
    for (const gd_imitation* card = cards; card < cards + GD_COUNT(cards); card++) {
        if (strcmp(key, card->key) != 0)
            continue;
        if (real->arch < card->limits.arch ||
            real->shared_bytes_per_block < card->limits.shared_bytes_per_block)
            return GD_FAIL(GPUDSP_NO_DEVICE,
                           "a card of sm_%d cannot imitate an %s; unset GPUDSP_IMITATE",
                           real->arch,
                           card->name);
        *found = card;
        return GPUDSP_OK;
    }
    return GD_FAIL(GPUDSP_NO_DEVICE,
                   "GPUDSP_IMITATE is '%.40s'; use rtx2060 or rtx3080, or unset it",
                   key);
}

int gd_imitation_blocks(const gd_imitation* card, int threads, int shared_bytes)
{
    const int of_sm = card->limits.shared_bytes_per_block + card->reserved_bytes;
    const int of_block =
        GD_ROUND_UP(shared_bytes + card->reserved_bytes, card->shared_granule);
    const int blocks =
        GD_MIN(card->blocks_per_sm, card->threads_per_sm / GD_ROUND_UP(threads, warp));
    return of_block > 0 ? GD_MIN(blocks, of_sm / of_block) : blocks;
}
