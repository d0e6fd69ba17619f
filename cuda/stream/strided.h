/* Copying any part of a host array, whatever its strides, to or from dense memory. */
#ifndef GD_STREAM_STRIDED_H
#define GD_STREAM_STRIDED_H

#include "internal/conveyor.h"

enum { gd_most_axes = 64 };

/* An array with as few axes as will describe it, the fastest first. */
typedef struct {
    char* first;
    int n_axes;
    struct {
        size_t length;
        ptrdiff_t stride_bytes;
    } axes[gd_most_axes];
    size_t element_bytes;
    gpudsp_internal_widening widening;
    size_t dense_element_bytes, dense_bytes; /* once it is widened */
} gd_strided;

gpudsp_status gd_strided_of(const gpudsp_internal_host_array* array, gd_strided* made);

/* In the rest, an offset counts the bytes of the array's dense form, in whole elements.
 */

char* gd_strided_address(const gd_strided* a, size_t offset);

/* How many bytes from there on lie in the array just as in its dense form. */
size_t gd_strided_run(const gd_strided* a, size_t offset);

/* Bytes of an array's dense form, from `offset` on, and the memory that holds them so. */
typedef struct {
    char* dense;
    size_t bytes;
    const gd_strided* array;
    size_t offset;
} gd_strided_copy;

/* A copy has one part for every so many bytes or fewer. Threads may do them at once. */
enum { gd_strided_part_bytes = 256 << 10 };

void gd_strided_read(const gd_strided_copy* copy, size_t part);
void gd_strided_write(const gd_strided_copy* copy, size_t part);

#endif
