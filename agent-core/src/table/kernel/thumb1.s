@ One step in Q16.16 or Q8.8, in the instructions of a Cortex-M0. It is never given f32 ({float}).
@ r0: the learner, which starts with its values' address, their count, the actions and the states
@ r1: the reward    r2: the state
@ Returns the action; or -1, with nothing changed; or -2, for a tie.
    push    {{r4-r7, lr}}
    ldr     r3, [r0, #12]
    cmp     r2, r3
    bhs     9f
    ldr     r3, [r0, #8]
    muls    r2, r3, r2
.if {explores}
    mov     r12, r2                 @ the index of the row
.endif
1:  ldr     r4, [r0]
    lsls    r2, r2, #{size_log}
    adds    r2, r2, r4
    subs    r3, #1
    lsls    r3, r3, #{size_log}

@ The search, from the last action down. r5: the best value. r6: its offset, negative for a tie.
.if {size_log} == 2
    ldr     r5, [r2, r3]
.else
    ldrsh   r5, [r2, r3]
.endif
2:
.if {explores}
    movs    r6, r3
.endif
3:  subs    r3, #1 << {size_log}
    bmi     4f
.if {size_log} == 2
    ldr     r7, [r2, r3]
.else
    ldrsh   r7, [r2, r3]
.endif
    cmp     r7, r5
    blt     3b
    mov     r5, r7
.if {explores}
    bgt     2b
    mvns    r6, r3
.endif
    b       3b
4:

.if {learns}
    ldr     r2, [r0, #{pending}]
    ldr     r3, [r0, #4]
    cmp     r2, r3
    bhs     8f
    lsls    r2, r2, #{size_log}
    adds    r4, r4, r2              @ the pending value's address
.if {explores}
    mov     lr, r6
.endif
    ldr     r2, [r0, #{rounding}]
    ldr     r3, 7f
    muls    r2, r3, r2
    ldr     r3, [r0, #{rounding} + 4]
    adds    r2, r2, r3              @ the noise
.if {size_log} == 1
    lsls    r5, r5, #8
.endif

@ The discount takes (best * mantissa / 2^16 + dither) >> shift away.
    ldr     r7, [r0, #{discount}]
    uxth    r3, r5
    muls    r3, r7, r3
    lsrs    r3, r3, #16
    asrs    r6, r5, #16
    muls    r6, r7, r6
    adds    r3, r3, r6
    ldr     r7, [r0, #{discount} + 4]
    uxth    r6, r2
    lsls    r6, r7
    lsrs    r6, r6, #16
    adds    r3, r3, r6
    asrs    r3, r7
    subs    r5, r5, r3
    adds    r5, r5, r1              @ the target
    bvs     9f
.if {size_log} == 2
    ldr     r1, [r4]
    subs    r5, r5, r1              @ the error
    bvs     9f
    lsrs    r6, r2, #16
.else
    ldrh    r1, [r4]
    sxth    r1, r1
    lsls    r3, r1, #8
    subs    r5, r5, r3
    bvs     9f
    lsrs    r6, r2, #8
    uxth    r6, r6
.endif
    ldr     r7, [r0, #{step_size}]
    uxth    r3, r5
    muls    r3, r7, r3
    adds    r3, r3, r6
    lsrs    r3, r3, #16
    asrs    r5, r5, #16
    muls    r5, r7, r5
    adds    r5, r5, r3              @ the change
.if {size_log} == 2
    adds    r1, r1, r5              @ between the value and the target, so it cannot overflow
    str     r1, [r4]
.else
    lsrs    r6, r2, #24
    adds    r5, r5, r6
    bvs     9f
    asrs    r5, r5, #8
    adds    r1, r1, r5
    sxth    r3, r1
    cmp     r3, r1
    bne     9f
    strh    r1, [r4]
.endif
    str     r2, [r0, #{rounding}]

.if {explores}
    mov     r6, lr
    ldr     r4, [r0, #{pending}]
    mov     r2, r12
    ldr     r3, [r0, #8]
    subs    r4, r4, r2
    cmp     r4, r3
    bhs     5f
@ The update was in this row, so it is searched again. A pending index of -2 marks that pass.
    movs    r4, #1
    mvns    r4, r4
    str     r4, [r0, #{pending}]
    b       1b
8:  adds    r2, #2
    bne     9f
.else
    movs    r1, #0
    mvns    r2, r1
    str     r2, [r0, #{pending}]
    movs    r0, #0
    pop     {{r4-r7, pc}}
8:
.endif
.endif

.if {explores}
5:  asrs    r6, r6, #{size_log}
    bmi     0f
    ldr     r2, [r0, #{dice}]
    ldr     r3, 7f
    ldr     r4, [r0, #{dice} + 4]
    muls    r2, r3, r2
    adds    r2, r2, r4
    lsrs    r5, r2, #2
    ldr     r7, [r0, #{epsilon}]
    cmp     r5, r7
    bhs     6f
    muls    r2, r3, r2
    adds    r2, r2, r4
    lsrs    r6, r2, #8
    ldr     r7, [r0, #8]
    muls    r6, r7, r6
    lsrs    r6, r6, #24
6:  str     r2, [r0, #{dice}]
    mov     r2, r12
    adds    r2, r2, r6
    str     r2, [r0, #{pending}]
    movs    r0, r6
    pop     {{r4-r7, pc}}
0:  movs    r0, #1
    mvns    r0, r0
    pop     {{r4-r7, pc}}
.endif

9:  movs    r0, #0
    mvns    r0, r0
    pop     {{r4-r7, pc}}
    .balign 4
7:  .word   {multiplier}
