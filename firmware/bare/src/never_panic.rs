//! A panic handler that calls a function that does not exist. A program with it links only if the
//! optimizer removes every path to a panic.

#[panic_handler]
fn refuse_to_link(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn something_in_agent_core_can_panic() -> !;
    }
    something_in_agent_core_can_panic()
}
