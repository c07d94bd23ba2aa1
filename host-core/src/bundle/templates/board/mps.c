/* The UART of Arm's MPS2 and MPS3 boards. */

#include "board.h"

#define UART ((volatile uint32_t *)UART_ADDRESS)

enum { DATA, STATE, CONTROL, BAUD_DIVIDER = 4 };
enum { TX = 1, RX = 2 };

void board_start(void);
void board_start(void) {
    UART[BAUD_DIVIDER] = 25000000 / 115200;
    UART[CONTROL] = TX | RX;
}

bool board_receive(uint8_t *byte) {
    if (!(UART[STATE] & RX)) {
        return false;
    }
    *byte = (uint8_t)UART[DATA];
    return true;
}

void board_send(const uint8_t *bytes, size_t count) {
    while (count--) {
        while (UART[STATE] & TX) {
        }
        UART[DATA] = *bytes++;
    }
}
