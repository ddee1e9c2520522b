use std::process::ExitCode;

/// Models allocate large tensors for each image, which the system's allocator maps and unmaps every time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Without this, ONNX Runtime keeps a device id and a telemetry database even when it is told not to report.
    // SAFETY: no other thread has started.
    #[expect(unsafe_code)]
    unsafe {
        std::env::set_var("ORT_DISABLE_TELEMETRY", "1");
    }
    tiara::run_command(std::env::args_os())
}
