/* The nRF51's flash controller and UART, as far as QEMU needs them set up. */

#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART(offset) REGISTER(0x40002000u + (offset))
#define NVMC(offset) REGISTER(0x4001e000u + (offset))
#define STORAGE 0x28000u

enum { STARTRX = 0, STARTTX = 8, RXDRDY = 0x108, TXDRDY = 0x11c, ENABLE = 0x500, RXD = 0x518, TXD = 0x51c };
enum { READY = 0x400, CONFIG = 0x504, ERASEPAGE = 0x508 };
enum { READING, WRITING, ERASING };

static void set_mode(uint32_t mode) {
    while (!NVMC(READY)) {
    }
    NVMC(CONFIG) = mode;
}

static int write_words(void *context, uint32_t offset, const void *bytes, size_t count) {
    const uint32_t *words = bytes;
    (void)context;
    for (size_t word = 0; word < count / 4; word++) {
        set_mode(WRITING);
        REGISTER(STORAGE + offset + 4 * word) = words[word];
    }
    set_mode(READING);
    return 0;
}

static int erase_page(void *context, uint32_t offset) {
    (void)context;
    set_mode(ERASING);
    NVMC(ERASEPAGE) = STORAGE + offset;
    set_mode(READING);
    return 0;
}

const fieldq_flash board_flash = {
    .address = (const void *)STORAGE,
    .pages = 96,
    .page_bytes = 1024,
    .write_bytes = 4,
    .write = write_words,
    .erase = erase_page,
};

void board_start(void);
void board_start(void) {
    UART(ENABLE) = 4;
    UART(STARTTX) = 1;
    UART(STARTRX) = 1;
}

bool board_receive(uint8_t *byte) {
    if (!UART(RXDRDY)) {
        return false;
    }
    /* Reading the byte may raise the event for the next one, so it is cleared first. */
    UART(RXDRDY) = 0;
    *byte = (uint8_t)UART(RXD);
    return true;
}

void board_send(const uint8_t *bytes, size_t count) {
    while (count--) {
        UART(TXD) = *bytes++;
        while (!UART(TXDRDY)) {
        }
        UART(TXDRDY) = 0;
    }
}
