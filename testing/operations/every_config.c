/*
 * Makes each object from its config, and prints its name and what it says of itself, or
 * the error. The compiler's -include chooses the version of the headers, and
 * -DEVERY_CONFIG gives a MAKE for each object.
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

/* `padding` is the bytes that follow the last field, in these headers. */
static const void* placed(const void* config, size_t size, size_t padding)
{
    memcpy(end_of_memory - size, config, size);
    memset(end_of_memory - padding, 0xa5, padding);
    if (sets_last_byte)
        end_of_memory[-1] = 1;
    return end_of_memory - size;
}

/* The last arguments are assignments to the fields of `c`. */
#define MAKE(name, INIT, padding, answer, ...)                                          \
    do {                                                                                \
        gpudsp_##name* made;                                                            \
        gpudsp_##name##_config c = INIT;                                                \
        __VA_ARGS__;                                                                    \
        if (gpudsp_##name##_create(queue, placed(&c, c.struct_size, padding), &made) == \
            GPUDSP_OK)                                                                  \
            printf("%s %g\n", #name, (double)(answer));                                 \
        else                                                                            \
            puts(gpudsp_last_error());                                                  \
        gpudsp_##name##_destroy(made);                                                  \
    } while (0)

/* Not in the public headers. It shows how the config was understood, for any stream. */
size_t gpudsp_internal_stream_output_count(const void* stream, const size_t* n_in);
static const size_t some_items[64] = { 3000, 3000, 3000 };
#define OUTPUTS gpudsp_internal_stream_output_count(made, some_items)

int main(int count, char** arguments)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char* pages =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    end_of_memory = pages + page;
    sets_last_byte = count > 1 && *arguments[1];
    if (mprotect(end_of_memory, page, PROT_NONE) || gpudsp_queue_create("cpu", &queue))
        return 1;

    EVERY_CONFIG;
    gpudsp_queue_destroy(queue);
    return 0;
}
