@ fieldq_accumulate(weights, terms, biases, sums, rows, terms_end) for ARMv7E-M.
@
@ Four rows are summed at a time, in r4-r7, over four terms a turn; zero terms follow the end.
@ Each pair of rows keeps `even` and `both = even + 256 * odd`. With the same pair from two
@ columns in one register, SMLAD adds to `both`, and SXTB16 and SMLAD add to `even`: three
@ operations for four multiply-adds.

.pushsection .text.fieldq_accumulate, "ax", %progbits
.syntax unified
@ Link-time optimization assembles this file without the target's features.
.arch armv7e-m

@ Adds the two inputs in `inputs` times the words of their columns. Uses r12.
.macro fieldq_columns inputs, first, second
    pkhbt r12, \first, \second, lsl #16
    pkhtb \first, \second, \first, asr #16
    smlad r5, r12, \inputs, r5
    smlad r7, \first, \inputs, r7
    sxtb16 r12, r12
    sxtb16 \first, \first
    smlad r4, r12, \inputs, r4
    smlad r6, \first, \inputs, r6
.endm

.global fieldq_accumulate
.type fieldq_accumulate, %function
.balign 4
.thumb_func
fieldq_accumulate:
    push {r4-r11, lr}
    ldrd r4, r12, [sp, #36]
    add r4, r3, r4, lsl #2
    push {r1-r4}                @ sp: terms, next biases, next sums, end of sums

    @ Rewrites each two terms as {both inputs, first offset, second offset}. lr is the new end.
    mov lr, r1
1:  ldm r1!, {r4-r11}
    pkhbt r4, r4, r6, lsl #16
    pkhbt r8, r8, r10, lsl #16
    stm lr!, {r4, r5, r7, r8, r9, r11}
    cmp r1, r12
    blo 1b
    ldr r1, [sp]

.Lblock:                        @ r0: the block's weights in column 0; r1-r3: as on the stack
    ldm r2!, {r4-r7}
    strd r2, r3, [sp, #4]
    add r5, r4, r5, lsl #8
    add r7, r6, r7, lsl #8
1:  ldm r1!, {r2, r3, r8-r11}
    ldr r3, [r0, r3]
    ldr r8, [r0, r8]
    ldr r10, [r0, r10]
    ldr r11, [r0, r11]
    fieldq_columns r2, r3, r8
    fieldq_columns r9, r10, r11
    cmp r1, lr
    bne 1b

    subs r5, r5, r4
    asrs r5, r5, #8
    subs r7, r7, r6
    asrs r7, r7, #8
    ldm sp, {r1-r3, r8}
    stm r3!, {r4-r7}
    adds r0, #4
    cmp r3, r8
    bne .Lblock

    add sp, #16
    pop {r4-r11, pc}
.size fieldq_accumulate, . - fieldq_accumulate
.popsection
