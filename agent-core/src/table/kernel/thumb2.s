@ One step in any number type, for a Cortex-M3 or later; f32 needs an FPU. It is called as thumb1.s is.
.if {float}
    .fpu    fpv4-sp-d16
.endif
    push    {{r4-r10, lr}}
    ldm     r0, {{r3-r6}}           @ the values, their count, the actions and the states
    cmp     r2, r6
    bhs     9f
    muls    r2, r5, r2              @ the index of the row

@ The search. s0 or lr: the best value. r7: how many actions follow it, or -1 for a tie.
1:  add     r12, r3, r2, lsl #{size_log}
.if {float}
    vldmia  r12!, {{s0}}
.elseif {size_log} == 2
    ldr     lr, [r12], #4
.else
    ldrsh   lr, [r12], #2
.endif
    subs    r7, r5, #1
    beq     4f
    mov     r6, r7
2:
.if {float}
    vldmia  r12!, {{s1}}
    vcmp.f32 s1, s0
    vmrs    APSR_nzcv, fpscr
    blt     3f
    vmov.f32 s0, s1
.else
.if {size_log} == 2
    ldr     r8, [r12], #4
.else
    ldrsh   r8, [r12], #2
.endif
    cmp     r8, lr
    blt     3f
    mov     lr, r8
.endif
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
.if {float}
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
.else
    ldrd    r8, r9, [r0, #{rounding}]
    ldr     r12, 7f
    mla     r8, r8, r12, r9         @ the noise
.if {size_log} == 1
    lsl     lr, lr, #8
.endif
    ldrd    r9, r10, [r0, #{discount}]
    smull   r9, r12, lr, r9
    lsr     r9, r9, #16
    orr     r9, r9, r12, lsl #16
    uxth    r12, r8
    lsl     r12, r12, r10
    add     r9, r9, r12, lsr #16
    asr     r9, r9, r10
    sub     lr, lr, r9
    adds    lr, lr, r1              @ the target
    bvs     9f
    ldr     r10, [r0, #{step_size}]
    mov     r12, #0
.if {size_log} == 2
    ldr     r1, [r3, r6, lsl #2]
    subs    lr, lr, r1              @ the error
    bvs     9f
    lsr     r9, r8, #16
    smlal   r9, r12, lr, r10
    add     r1, r1, r9, lsr #16
    add     r1, r1, r12, lsl #16
    str     r1, [r3, r6, lsl #2]
.else
    ldrsh   r1, [r3, r6, lsl #1]
    subs    lr, lr, r1, lsl #8
    bvs     9f
    ubfx    r9, r8, #8, #16
    smlal   r9, r12, lr, r10
    lsr     r9, r9, #16
    orr     r9, r9, r12, lsl #16
    adds    r9, r9, r8, lsr #24
    bvs     9f
    add     r1, r1, r9, asr #8
    sxth    r9, r1
    cmp     r9, r1
    bne     9f
    strh    r1, [r3, r6, lsl #1]
.endif
    str     r8, [r0, #{rounding}]
.endif
.if {explores}
    subs    r6, r6, r2
    cmp     r6, r5
    bhs     5f
@ The update was in this row, so it is searched again. A count of 0 marks that pass.
    movs    r4, #0
    b       1b
8:  cmp     r4, #0
    bne     9f
.else
    mov     r6, #-1
    str     r6, [r0, #{pending}]
    movs    r0, #0
    pop     {{r4-r10, pc}}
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
    pop     {{r4-r10, pc}}
0:  mov     r0, #-2
    pop     {{r4-r10, pc}}
.endif

9:  mov     r0, #-1
    pop     {{r4-r10, pc}}
    .balign 4
7:  .word   {multiplier}
