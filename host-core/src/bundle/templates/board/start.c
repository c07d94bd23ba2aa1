/* Boots a Cortex-M in QEMU. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "board.h"

#define AIRCR (*(volatile uint32_t *)0xe000ed0c)
#define CPACR (*(volatile uint32_t *)0xe000ed88)

extern char data_load[], data_start[], data_end[], bss_end[], stack_top[];
extern void (*const init_start[])(void), (*const init_end[])(void);
void initialise_monitor_handles(void);
void board_start(void);
void boot(void);
void _fini(void);
int main(void);

void boot(void) {
#ifdef __ARM_FP
    CPACR |= 0xfu << 20;
    __asm__ volatile("dsb\n isb");
#endif
    memcpy(data_start, data_load, (size_t)(data_end - data_start));
    memset(data_end, 0, (size_t)(bss_end - data_end));
    initialise_monitor_handles();
    board_start();
    for (void (*const *constructor)(void) = init_start; constructor != init_end; constructor++) {
        (*constructor)();
    }
    exit(main());
}

/* newlib's exit calls it. */
void _fini(void) {}

static void fault(void) {
    fputs("the processor has faulted\n", stderr);
    _exit(2);
}

void board_reset(void) {
    /* QEMU keeps them open, and each boot opens three more. */
    fclose(stdin);
    fclose(stdout);
    fclose(stderr);
    AIRCR = 0x05fa0004;
    for (;;) {
    }
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*handlers[3])(void);
} vectors = { stack_top, { boot, fault, fault } };
