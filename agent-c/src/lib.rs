//! The C interface of `agent-core`. `include/fieldq.h` is generated from these files, and
//! `preface.h` has the rules that every function relies on.
#![no_std]
#![allow(non_camel_case_types, reason = "the names are those of the header")]
#![allow(clippy::missing_safety_doc, reason = "`preface.h` has the rules for all of them")]

mod buffers;
mod handle;
mod status;

mod network;

mod agent;

mod flash;

mod device;

mod link;

/// `bare` proves that the agent cannot get here. The libraries for frames and signatures carry no
/// such proof. The trap goes to the firmware's own fault handler.
#[panic_handler]
fn trap(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: the instruction does not return.
    unsafe {
        core::arch::asm!(
            cfg_select! {
                target_arch = "x86_64" => { "ud2" }
                target_arch = "riscv32" => { "unimp" }
                _ => { "udf #0" }
            },
            options(noreturn)
        )
    }
}
