/*
 * Streams a tone through an 8-channel channelizer, and prints each channel's level.
 *
 *     cc channelize.c $(pkg-config --cflags --libs gpudsp) -lm && ./a.out
 */
#include <gpudsp/gpudsp.h>

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { channels = 8, piece = 1000, pieces = 10, capacity = piece / channels + 1 };

static void check(gpudsp_status status)
{
    if (status != GPUDSP_OK) {
        fprintf(stderr, "%s\n", gpudsp_last_error());
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    gpudsp_queue* queue;
    check(gpudsp_queue_create("auto", &queue));

    gpudsp_channelizer_config config = GPUDSP_CHANNELIZER_CONFIG_INIT;
    config.numchans = channels;
    gpudsp_channelizer* channelizer;
    check(gpudsp_channelizer_create(queue, &config, &channelizer));
    printf("device: %s\nplan: %s\n",
           gpudsp_queue_device(queue),
           gpudsp_channelizer_plan(channelizer));

    static float complex samples[piece], frames[capacity][channels];
    void *in, *out;
    check(gpudsp_queue_alloc(queue, sizeof samples, &in));
    check(gpudsp_queue_alloc(queue, sizeof frames, &out));

    size_t n_frames = 0;
    for (int first = 0; first < pieces * piece; first += piece) {
        for (int n = 0; n < piece; n++) /* 3.1 channel spacings up */
            samples[n] =
                (float complex)cexp(2.0 * I * acos(-1.0) * 3.1 / channels * (first + n));
        check(gpudsp_queue_upload(queue, in, samples, sizeof samples));
        check(
            gpudsp_channelizer_process(channelizer, in, piece, out, capacity, &n_frames));
        check(gpudsp_queue_download(queue, frames, out, n_frames * sizeof frames[0]));
        check(gpudsp_queue_wait(queue));
    }
    for (int k = 0; k < channels; k++)
        printf("channel %d: %6.1f dB\n",
               k,
               20.0 * log10(cabsf(frames[n_frames - 1][k]) + 1e-9));

    gpudsp_queue_free(queue, in);
    gpudsp_queue_free(queue, out);
    gpudsp_channelizer_destroy(channelizer);
    gpudsp_queue_destroy(queue);
    return EXIT_SUCCESS;
}
