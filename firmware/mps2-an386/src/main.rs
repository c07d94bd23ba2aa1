//! Arm's MPS2 board with the AN386 image. The link is UART 0, at 115,200 baud.
#![no_std]
#![no_main]

use cortex_m::{interrupt::InterruptNumber, peripheral::NVIC};

const CLOCK_HERTZ: u32 = 25_000_000;

/// The registers of the CMSDK UART 0 and timer 0.
#[derive(Clone, Copy)]
enum Register {
    TimerControl = 0x4000_0000,
    TimerValue = 0x4000_0004,
    TimerReload = 0x4000_0008,
    UartData = 0x4000_4000,
    UartState = 0x4000_4004,
    UartControl = 0x4000_4008,
    UartClearInterrupt = 0x4000_400c,
    UartBaudDivider = 0x4000_4010,
}

/// The transmitter's and the receiver's bit in the UART's state, control and interrupt registers.
const TX: u32 = 1;
const RX: u32 = 2;
const RX_INTERRUPT_ENABLE: u32 = 8;
const TIMER_ENABLE: u32 = 1;

impl Register {
    fn read(self) -> u32 {
        // SAFETY: the address is a device register that nothing else uses.
        unsafe { (self as usize as *const u32).read_volatile() }
    }

    fn write(self, value: u32) {
        // SAFETY: the address is a device register that nothing else uses.
        unsafe { (self as usize as *mut u32).write_volatile(value) }
    }
}

#[derive(Clone, Copy)]
struct UartReceived;

// SAFETY: interrupt 0 is the receiver of UART 0.
unsafe impl InterruptNumber for UartReceived {
    fn number(self) -> u16 {
        0
    }
}

struct Mps2;

impl Mps2 {
    fn new() -> Self {
        Register::UartBaudDivider.write(CLOCK_HERTZ / 115_200);
        Register::UartControl.write(TX | RX | RX_INTERRUPT_ENABLE);
        Register::TimerReload.write(u32::MAX);
        Register::TimerControl.write(TIMER_ENABLE);
        cortex_m::interrupt::disable();
        // SAFETY: interrupts are disabled, so this one only wakes the core.
        unsafe { NVIC::unmask(UartReceived) };
        Self
    }
}

impl app::Board for Mps2 {
    fn read(&mut self) -> u8 {
        while Register::UartState.read() & RX == 0 {
            cortex_m::asm::wfi();
            Register::UartClearInterrupt.write(RX);
            NVIC::unpend(UartReceived);
        }
        Register::UartData.read() as u8
    }

    fn write(&mut self, byte: u8) {
        while Register::UartState.read() & TX != 0 {}
        Register::UartData.write(byte.into());
    }

    fn ticks(&mut self) -> u32 {
        !Register::TimerValue.read()
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // SAFETY: this runs once.
    unsafe { app::run(Mps2::new()) }
}
