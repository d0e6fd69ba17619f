/* The calls that every stream has. One object serves one thread at a time. */
#ifndef GPUDSP_STREAM_H
#define GPUDSP_STREAM_H

#include <gpudsp/queue.h>

/*
 * An operation's header gives its name to this, which declares the type gpudsp_NAME and:
 *
 *     gpudsp_NAME_create         Checks, plans, compiles and allocates, so that process
 *                                does none of that.
 *     gpudsp_NAME_flush_count    The outputs that flush would give now.
 *     gpudsp_NAME_flush          Ends the stream: gives what is still owed or unfinished,
 *                                as process would, and resets.
 *     gpudsp_NAME_reset          Forgets the stream, but not what setters have set.
 *     gpudsp_NAME_delay_samples  How late the output is, in input samples.
 *     gpudsp_NAME_clipped_count  The integer outputs that have clipped since create. It
 *                                waits for the queue.
 *     gpudsp_NAME_plan           The method chosen, for people to read. The object owns
 *                                the text, and its wording may change.
 *     gpudsp_NAME_destroy        NULL is fine.
 *
 * The header itself declares output_count and process, whose inputs differ.
 */
/* clang-format off */
#define GPUDSP_STREAM_CALLS(NAME)                                                        \
    typedef struct gpudsp_##NAME gpudsp_##NAME;                                          \
    GPUDSP_EXPORT gpudsp_status gpudsp_##NAME##_create(                                  \
        gpudsp_queue* queue, const gpudsp_##NAME##_config* config, gpudsp_##NAME** made);\
    GPUDSP_EXPORT size_t gpudsp_##NAME##_flush_count(const gpudsp_##NAME* s);            \
    GPUDSP_EXPORT gpudsp_status gpudsp_##NAME##_flush(                                   \
        gpudsp_##NAME* s, void* out, size_t out_capacity, size_t* n_out);                \
    GPUDSP_EXPORT gpudsp_status gpudsp_##NAME##_reset(gpudsp_##NAME* s);                 \
    GPUDSP_EXPORT double gpudsp_##NAME##_delay_samples(const gpudsp_##NAME* s);          \
    GPUDSP_EXPORT gpudsp_status gpudsp_##NAME##_clipped_count(                           \
        gpudsp_##NAME* s, uint64_t* count);                                              \
    GPUDSP_EXPORT const char* gpudsp_##NAME##_plan(const gpudsp_##NAME* s);              \
    GPUDSP_EXPORT void gpudsp_##NAME##_destroy(gpudsp_##NAME* s)
/* clang-format on */

#endif
