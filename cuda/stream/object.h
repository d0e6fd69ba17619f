/* How every object's functions begin. */
#ifndef GD_COMMON_OBJECT_H
#define GD_COMMON_OBJECT_H

#include "base/error.h"
#include "stream/config.h"

/*
 * The body of every create function, whose parameter for the config must be `config`.
 *
 * Points `config` at a copy that has all of this version's fields. Then makes `object`,
 * zeroed but for its queue, evaluates `set_up`, and returns from the calling function.
 * After a failure, `destroy` is given what had been made by then.
 */
#define GD_CREATE(name, object, on_queue, made, set_up, destroy)                       \
    do {                                                                               \
        if (!(on_queue) || !(made))                                                    \
            return GD_REFUSE("%s: %s is NULL", name, (on_queue) ? "made" : "queue");   \
        *(made) = NULL;                                                                \
        __typeof__((void)0, *config) gd_whole; /* the comma drops the const */         \
        GD_TRY(                                                                        \
            gd_blame(name, gd_read_config(name, config, &gd_whole, sizeof gd_whole))); \
        config = &gd_whole;                                                            \
        GD_NEW(object, 1);                                                             \
        (object)->queue = (on_queue);                                                  \
        const gpudsp_status gd_made = gd_blame(name, set_up);                          \
        if (gd_made == GPUDSP_OK)                                                      \
            *(made) = (object);                                                        \
        else                                                                           \
            destroy(object);                                                           \
        return gd_made;                                                                \
    } while (0)

static inline gpudsp_status gd_check_object(const char* name, const void* object)
{
    return object ? GPUDSP_OK : GD_REFUSE("%s: the object is NULL", name);
}

/* Leaves a count of 0, for any failure that follows. */
static inline gpudsp_status
gd_begin_call(const char* name, const void* object, size_t* n_out)
{
    GD_TRY(gd_check_object(name, object));
    if (!n_out)
        return GD_REFUSE("%s: n_out is NULL", name);
    *n_out = 0;
    return GPUDSP_OK;
}

#endif
