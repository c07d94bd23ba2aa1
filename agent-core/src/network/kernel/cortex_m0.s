@ fieldq_accumulate(weights, terms, biases, sums, rows) for ARMv6-M.
@
@ Eight rows are summed at a time, in r8-r12, lr, r6 and r7; the last block may have four.
@ Each pair of rows keeps `even` and `both = even + 256 * odd`, since `both` comes from
@ multiplying by the stored halfword as it is.
@ The list of terms ends with the offset 0xffffffff, the only one that carries when it is
@ added to the weights' address, so the loop needs no comparison.

.pushsection .text.fieldq_accumulate, "ax", %progbits
.syntax unified

@ Turns a pair's two biases into `even` and `both`.
.macro fieldq_join even, odd
    lsls \odd, \odd, #8
    adds \odd, \odd, \even
.endm

@ Turns `even` and `both` into the pair's two sums.
.macro fieldq_split even, both
    subs \both, \both, \even
    asrs \both, \both, #8
.endm

@ Adds the input in r2 times the four weights in `word`. Uses r5.
.macro fieldq_word word, even0, both0, even1, both1
    sxtb r5, \word
    muls r5, r2, r5
    add \even0, r5
    sxth r5, \word
    muls r5, r2, r5
    add \both0, r5
    asrs \word, \word, #16
    sxtb r5, \word
    muls r5, r2, r5
    add \even1, r5
    muls \word, r2, \word
    add \both1, \word
.endm

@ Stores the four sums in r8-r11 at r1, which advances.
.macro fieldq_store_first
    mov r2, r8
    mov r3, r9
    mov r4, r10
    mov r5, r11
    fieldq_split r2, r3
    fieldq_split r4, r5
    stm r1!, {r2-r5}
.endm

.global fieldq_accumulate
.type fieldq_accumulate, %function
.balign 4
.thumb_func
fieldq_accumulate:
    push {r4-r7, lr}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    mov r7, r11
    push {r4-r7}
    ldr r7, [sp, #36]
    push {r1-r3, r7}            @ sp: terms, next biases, next sums, rows left

.Lblock:                        @ r0: the block's weights in column 0; r7: rows left
    ldr r1, [sp, #4]
    ldm r1!, {r2-r5}
    fieldq_join r2, r3
    fieldq_join r4, r5
    mov r8, r2
    mov r9, r3
    mov r10, r4
    mov r11, r5
    subs r7, #8
    bmi .Lfour_rows
    str r7, [sp, #12]
    ldm r1!, {r4-r7}
    str r1, [sp, #4]
    fieldq_join r4, r5
    fieldq_join r6, r7
    mov r12, r4
    mov lr, r5
    ldr r1, [sp]
    b 2f
1:  ldm r3, {r3, r4}
    fieldq_word r3, r8, r9, r10, r11
    fieldq_word r4, r12, lr, r6, r7
2:  ldm r1!, {r2, r3}
    adds r3, r3, r0
    bcc 1b

    ldr r1, [sp, #8]
    fieldq_store_first
    mov r4, r12
    mov r5, lr
    fieldq_split r4, r5
    fieldq_split r6, r7
    stm r1!, {r4-r7}
    str r1, [sp, #8]
    adds r0, #8
    ldr r7, [sp, #12]
    cmp r7, #0
    bne .Lblock
    b .Lreturn

.Lfour_rows:
    ldr r1, [sp]
    b 2f
1:  ldr r3, [r3]
    fieldq_word r3, r8, r9, r10, r11
2:  ldm r1!, {r2, r3}
    adds r3, r3, r0
    bcc 1b
    ldr r1, [sp, #8]
    fieldq_store_first

.Lreturn:
    add sp, #16
    pop {r4-r7}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    mov r11, r7
    pop {r4-r7, pc}
.size fieldq_accumulate, . - fieldq_accumulate
.popsection
