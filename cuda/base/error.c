#include "base/error.h"

#include "base/faults.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* On the heap, since a failed compilation is reported with its source. */
static pthread_key_t message_key;
static pthread_once_t message_once = PTHREAD_ONCE_INIT;
static _Thread_local const char* message = "";

static void create_key(void) { pthread_key_create(&message_key, free); }

void gd_set_error(const char* format, ...)
{
    char* text = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);

    pthread_once(&message_once, create_key);
    free(pthread_getspecific(message_key));
    pthread_setspecific(message_key, text);
    message = text ? text : "out of host memory";
}

void* gd_calloc(size_t count, size_t size)
{
    void* memory = gd_host_allocation_fails() ? NULL : calloc(count ? count : 1, size);
    if (!memory)
        gd_set_error("out of host memory: %zu items of %zu bytes", count, size);
    return memory;
}

const char* gpudsp_last_error(void) { return message; }

const char* gpudsp_version(void) { return GPUDSP_VERSION; }
