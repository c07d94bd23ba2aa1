@ One step in f32, for a Cortex-M with an FPU. It is called as fixed.s is.
@ These operands are for that kernel alone: {rounding}, {size_log}.
    .fpu    fpv4-sp-d16
    push    {{r4-r8, lr}}
    ldm     r0, {{r3-r6}}           @ the values, their count, the actions and the states
    cmp     r2, r6
    bhs     9f
    muls    r2, r5, r2              @ the index of the row

@ The search. s0: the best value. r7: how many actions follow it, or -1 for a tie.
1:  add     r12, r3, r2, lsl #2
    vldmia  r12!, {{s0}}
    subs    r7, r5, #1
    beq     4f
    mov     r6, r7
2:  vldmia  r12!, {{s1}}
    vcmp.f32 s1, s0
    vmrs    APSR_nzcv, fpscr
    blt     3f
    vmov.f32 s0, s1
    sub     r7, r6, #1
    bgt     3f
    mov     r7, #-1
3:  subs    r6, #1
    bne     2b
4:

.if {learns}
    ldr     r6, [r0, #{pending}]
    cmp     r6, r4
    bhs     8f
    add     r8, r3, r6, lsl #2
    vmov    s1, r1
    vldr    s2, [r0, #{discount}]
    vmla.f32 s1, s0, s2             @ the target; this rounds twice, as the definition does
    vldr    s0, [r8]
    vsub.f32 s1, s1, s0
    vldr    s2, [r0, #{step_size}]
    vmla.f32 s0, s2, s1
    vmov    r1, s0
    lsl     lr, r1, #1
    cmp     lr, #0xe2000000         @ 2^99 is just below the limit; NaN and infinity are above
    bhs     9f
    str     r1, [r8]
.if {explores}
    subs    r6, r6, r2
    cmp     r6, r5
    bhs     5f
@ The update was in this row, so it is searched again. A count of 0 marks that pass.
    movs    r4, #0
    b       1b
8:  cbnz    r4, 9f
.else
    mov     r6, #-1
    str     r6, [r0, #{pending}]
    movs    r0, #0
    pop     {{r4-r8, pc}}
8:
.endif
.endif

.if {explores}
5:  adds    r7, #1
    beq     0f
    subs    r7, r5, r7
    ldrd    r1, r4, [r0, #{dice}]
    ldr     r3, 7f
    mla     r1, r1, r3, r4
    ldr     r6, [r0, #{epsilon}]
    cmp     r6, r1, lsr #2
    bls     6f
    mla     r1, r1, r3, r4
    lsrs    r7, r1, #8
    muls    r7, r5, r7
    lsrs    r7, r7, #24
6:  str     r1, [r0, #{dice}]
    add     r2, r7
    str     r2, [r0, #{pending}]
    mov     r0, r7
    pop     {{r4-r8, pc}}
0:  mov     r0, #-2
    pop     {{r4-r8, pc}}
.endif

9:  mov     r0, #-1
    pop     {{r4-r8, pc}}
    .balign 4
7:  .word   {multiplier}
