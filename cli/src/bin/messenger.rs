//! How a bot with a shell reaches its tools.
//!
//! It passes its words to the broker and shows what comes back. It uses nothing else of the library, so that it
//! starts about as fast as a program can.

fn main() -> std::process::ExitCode {
    noodle_cli::messenger::main()
}
