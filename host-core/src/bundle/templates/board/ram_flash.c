/* RAM in the place of flash, for a board that has none. */

#include <string.h>

#include "board.h"

enum { PAGES = 1024, PAGE_BYTES = 4096 };

#ifndef STORAGE_ADDRESS
static uint32_t storage[PAGES * PAGE_BYTES / 4];
#define STORAGE_ADDRESS storage
#endif

static int write_bytes(void *context, uint32_t offset, const void *bytes, size_t count) {
    memcpy((char *)context + offset, bytes, count);
    return 0;
}

static int erase_page(void *context, uint32_t offset) {
    memset((char *)context + offset, 0xff, PAGE_BYTES);
    return 0;
}

const fieldq_flash board_flash = {
    .address = (const void *)STORAGE_ADDRESS,
    .pages = PAGES,
    .page_bytes = PAGE_BYTES,
    .write_bytes = 4,
    .write = write_bytes,
    .erase = erase_page,
    .context = (void *)STORAGE_ADDRESS,
};
