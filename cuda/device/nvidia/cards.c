#include "device/nvidia/cards.h"

#include "base/error.h"
#include "base/integers.h"
#include "base/locks.h"
#include "device/nvidia/cache.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>

enum { max_cards = 64, oldest_arch = 75 };

static gd_card cards[max_cards];
static int card_count;
static pthread_once_t listed = PTHREAD_ONCE_INIT;

static int attribute(const gd_card* card, CUdevice_attribute which)
{
    int value = 0;
    gd_driver.cuDeviceGetAttribute(&value, which, card->handle);
    return value;
}

/* A card that cannot imitate the one asked for is reported later, by check_card. */
static void imitate_if_asked(gd_card* card)
{
    if (gd_imitation_for(&card->limits, &card->imitates) != GPUDSP_OK || !card->imitates)
        return;
    card->limits = card->imitates->limits;
    snprintf(card->name, sizeof card->name, "imitated %s", card->imitates->name);
}

static void list_cards(void)
{
    gd_driver.cuDeviceGetCount(&card_count);
    card_count = GD_MIN(card_count, max_cards);
    for (int i = 0; i < card_count; i++) {
        gd_card* card = &cards[i];
        card->number = i;
        gd_driver.cuDeviceGet(&card->handle, i);
        gd_driver.cuDeviceGetName(card->name, sizeof card->name, card->handle);
        gd_driver.cuDeviceTotalMem(&card->memory_bytes, card->handle);
        card->maps_twice =
            attribute(card, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED);
        card->limits = (gpudsp_internal_limits){
            .arch = 10 * attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                    attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
            .sm_count = attribute(card, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            .shared_bytes_per_block =
                attribute(card, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
            .l2_bytes = attribute(card, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        };
        imitate_if_asked(card);
    }
}

static bool nvrtc_knows(int arch)
{
    int count = 0, known[128];
    gd_nvrtc.nvrtcGetNumSupportedArchs(&count);
    if (count > (int)GD_COUNT(known))
        return true; /* the compiler will say so if not */
    gd_nvrtc.nvrtcGetSupportedArchs(known);
    for (int i = 0; i < count; i++)
        if (known[i] == arch)
            return true;
    return false;
}

int gd_cards_beyond_nvrtc(void)
{
    if (gd_open_driver() != GPUDSP_OK)
        return 0;
    pthread_once(&listed, list_cards);
    int count = 0;
    for (int i = 0; i < card_count; i++)
        count +=
            cards[i].limits.arch >= oldest_arch && !nvrtc_knows(cards[i].limits.arch);
    return count;
}

static gpudsp_status check_card(const gd_card* card)
{
    const int arch = card->limits.arch;
    if (arch < oldest_arch)
        return GD_FAIL(GPUDSP_NO_DEVICE,
                       "%s is sm_%d; use a card of sm_%d or newer",
                       card->name,
                       arch,
                       oldest_arch);
    const gd_imitation* asked;
    GD_TRY(gd_imitation_for(&card->limits, &asked));
    GD_TRY(gd_open_nvrtc());
    if (!nvrtc_knows(arch))
        return GD_FAIL(
            GPUDSP_NO_DEVICE,
            "NVRTC %d.%d cannot compile for %s (sm_%d); install a newer CUDA Toolkit",
            gd_nvrtc.major,
            gd_nvrtc.minor,
            card->name,
            arch);
    return GPUDSP_OK;
}

static gpudsp_status find_card(int number, gd_card** found)
{
    GD_TRY(gd_open_driver());
    pthread_once(&listed, list_cards);
    if (card_count == 0)
        return GD_FAIL(GPUDSP_NO_DEVICE, "the NVIDIA driver shows no GPU");
    if (number >= card_count)
        return GD_FAIL(GPUDSP_NO_DEVICE,
                       "there is no cuda:%d; the last one is cuda:%d",
                       number,
                       card_count - 1);
    for (int i = 0; i < card_count; i++) {
        if ((number < 0 || number == i) && check_card(&cards[i]) == GPUDSP_OK) {
            *found = &cards[i];
            return GPUDSP_OK;
        }
    }
    return GPUDSP_NO_DEVICE;
}

gpudsp_status gd_card_start(int number, const gd_card** started)
{
    gd_card* card = NULL;
    if (find_card(number, &card) != GPUDSP_OK)
        return GD_FAIL(GPUDSP_NO_DEVICE, "no usable GPU: %s", gpudsp_last_error());

    gd_lock(gd_cuda_start_lock);
    const gpudsp_status status =
        card->context ? GPUDSP_OK
                      : GD_DRIVER(cuDevicePrimaryCtxRetain, &card->context, card->handle);
    gd_unlock(gd_cuda_start_lock);
    *started = card;
    return status;
}

const gd_card* gd_card_of(const gpudsp_queue* queue)
{
    return &cards[queue->cuda_device];
}

const char* gpudsp_internal_why_no_gpu(void)
{
    gd_card* card;
    return find_card(-1, &card) == GPUDSP_OK ? NULL : gpudsp_last_error();
}

void gpudsp_internal_describe(char* text, size_t capacity)
{
    text[0] = '\0';
    FILE* out = fmemopen(text, capacity, "w");
    if (!out)
        return;
    if (gd_open_driver() == GPUDSP_OK) {
        fprintf(out,
                "Driver: for CUDA %d.%d\n",
                gd_driver.version / 1000,
                gd_driver.version % 1000 / 10);
        pthread_once(&listed, list_cards);
    } else {
        fprintf(out, "Driver: %s\n", gpudsp_last_error());
    }

    if (gd_open_nvrtc() == GPUDSP_OK)
        fprintf(
            out, "NVRTC: %d.%d (%s)\n", gd_nvrtc.major, gd_nvrtc.minor, gd_nvrtc.file);
    else
        fprintf(out, "NVRTC: %s\n", gpudsp_last_error());

    int version = 0;
    if (gd_open_cufft() == GPUDSP_OK &&
        gd_cufft.cufftGetVersion(&version) == CUFFT_SUCCESS)
        fprintf(out,
                "cuFFT: %d.%d (%s)\n",
                version / 1000,
                version % 1000 / 100,
                gd_cufft.file);
    else
        fprintf(out, "cuFFT: %s\n", gpudsp_last_error());

    for (int i = 0; i < card_count; i++) {
        const gd_card* card = &cards[i];
        fprintf(out,
                "cuda:%d: %s, sm_%d, %d SMs, %.0f GiB",
                i,
                card->name,
                card->limits.arch,
                card->limits.sm_count,
                (double)card->memory_bytes / (1 << 30));
        if (check_card(card) != GPUDSP_OK)
            fprintf(out, " (not usable: %s)", gpudsp_last_error());
        fputc('\n', out);
    }

    char folder[PATH_MAX];
    fprintf(out,
            "Kernel cache: %s\n",
            gd_cache_folder(folder, sizeof folder) ? folder : "none");
    fclose(out);
}
