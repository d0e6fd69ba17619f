/* A few threads that share out copies of host memory. One other thread gives them these.
 */
#ifndef GD_STREAM_CREW_H
#define GD_STREAM_CREW_H

#include "stream/strided.h"

enum { gd_crew_places = 18, gd_huge_page_bytes = 2 << 20 };

typedef struct gd_crew gd_crew;

typedef enum {
    gd_read_array,
    gd_write_array,
    /* No copy: has the system supply the pages of `dense`, ahead of writes to it. If
     * several threads met a new huge page at once, each would clear one. */
    gd_touch_pages
} gd_copy_kind;

typedef struct {
    gd_copy_kind kind;
    gd_strided_copy what;
} gd_copy;

/* It starts as many of these threads as the system allows, which may be none. */
gpudsp_status gd_crew_create(int threads, gd_crew** made);
void gd_crew_destroy(gd_crew* crew);

/* A place, under gd_crew_places, holds one copy until that is done. */
void gd_crew_give(gd_crew* crew, int place, gd_copy copy);
bool gd_crew_is_done(const gd_crew* crew, int place);

/* Does a part of the oldest copy on this thread. False if all parts have been taken. */
bool gd_crew_help(gd_crew* crew);

/* Drops the parts that have not been taken, and waits for the others. */
void gd_crew_cancel(gd_crew* crew);

/*
 * For a thread that has found nothing to do since `*idle_since_ns`, which starts as 0.
 * At first it returns at once, and later it naps. It never yields, which on a busy
 * machine would cost it milliseconds.
 */
void gd_idle(int64_t* idle_since_ns);
int64_t gd_now_ns(void);

#endif
