/* Returning an error status, and setting the message that goes with it. */
#ifndef GD_BASE_ERROR_H
#define GD_BASE_ERROR_H

#include <gpudsp/types.h>
#include <stdbool.h>

/* Sets this thread's message. An argument may be gpudsp_last_error() itself. */
void gd_set_error(const char* format, ...) __attribute__((format(printf, 1, 2)));

#define GD_FAIL(status, ...) (gd_set_error(__VA_ARGS__), (status))
#define GD_REFUSE(...) GD_FAIL(GPUDSP_INVALID_ARGUMENT, __VA_ARGS__)

/* Returns `status`. If it is a failure, first puts "object: " before the message. */
static inline gpudsp_status gd_blame(const char* object, gpudsp_status status)
{
    return status == GPUDSP_OK ? status
                               : GD_FAIL(status, "%s: %s", object, gpudsp_last_error());
}

#define GD_TRY(call)                           \
    do {                                       \
        const gpudsp_status gd_tried = (call); \
        if (gd_tried != GPUDSP_OK)             \
            return gd_tried;                   \
    } while (0)

/* Points `pointer` at `count` zeroed elements, or returns from the calling function. */
#define GD_NEW(pointer, count)                             \
    do {                                                   \
        (pointer) = gd_calloc((count), sizeof *(pointer)); \
        if (!(pointer))                                    \
            return GPUDSP_OUT_OF_MEMORY;                   \
    } while (0)

/* As calloc, and says why when it returns NULL. */
void* gd_calloc(size_t count, size_t size);

#endif
