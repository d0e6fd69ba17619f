/*
 * Makes each object from its config, and prints its name and what it says of itself, or
 * the error. The compiler's -include chooses the version of the headers.
 *
 * A config ends where readable memory ends, and its tail padding is not zero. With an
 * argument, its last byte is 1.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char* end_of_memory;
static gpudsp_queue* queue;
static bool sets_last_byte;

/* PADDING_<name> is the bytes that follow the last field, in these headers. */
static const void* placed(const void* config, size_t size, size_t padding)
{
    memcpy(end_of_memory - size, config, size);
    memset(end_of_memory - padding, 0xa5, padding);
    if (sets_last_byte)
        end_of_memory[-1] = 1;
    return end_of_memory - size;
}

#define MAKE(name, config, answer)                                               \
    do {                                                                         \
        gpudsp_##name* made;                                                     \
        const void* given = placed(&config, config.struct_size, PADDING_##name); \
        if (gpudsp_##name##_create(queue, given, &made) == GPUDSP_OK)            \
            printf("%s %g\n", #name, (double)(answer));                          \
        else                                                                     \
            puts(gpudsp_last_error());                                           \
        gpudsp_##name##_destroy(made);                                           \
    } while (0)

int main(int count, char** arguments)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char* pages =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    end_of_memory = pages + page;
    sets_last_byte = count > 1 && *arguments[1];
    if (mprotect(end_of_memory, page, PROT_NONE) || gpudsp_queue_create("cpu", &queue))
        return 1;

    gpudsp_channelizer_config channelizer = GPUDSP_CHANNELIZER_CONFIG_INIT;
    channelizer.numchans = 8;
    MAKE(channelizer, channelizer, gpudsp_channelizer_output_count(made, 80));

    gpudsp_delay_estimator_config delay = GPUDSP_DELAY_ESTIMATOR_CONFIG_INIT;
    delay.length = 1024;
    MAKE(delay_estimator, delay, made != NULL);

    gpudsp_feed_rotation_config feed = GPUDSP_FEED_ROTATION_CONFIG_INIT;
    MAKE(feed_rotation, feed, made != NULL);

    gpudsp_lag_correlator_config lag = GPUDSP_LAG_CORRELATOR_CONFIG_INIT;
    lag.ninputs = 2;
    lag.length = 100;
    MAKE(lag_correlator, lag, gpudsp_lag_correlator_output_count(made, 300));

    gpudsp_resampler_config resampler = GPUDSP_RESAMPLER_CONFIG_INIT;
    resampler.interpolation = 6;
    resampler.decimation = 4;
    MAKE(resampler, resampler, gpudsp_resampler_interpolation(made));

    gpudsp_welch_config welch = GPUDSP_WELCH_CONFIG_INIT;
    welch.nperseg = 64;
    welch.averages = 1;
    welch.input_type = GPUDSP_F32;
    MAKE(welch, welch, gpudsp_welch_bins(made));

    gpudsp_xcorr_config xcorr = GPUDSP_XCORR_CONFIG_INIT;
    xcorr.ninputs = 2;
    xcorr.numchans = 16;
    xcorr.averages = 1;
    MAKE(xcorr, xcorr, gpudsp_xcorr_bins(made));

    gpudsp_queue_destroy(queue);
    return 0;
}
