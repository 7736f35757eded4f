//! The operator's program.

fn main() -> std::process::ExitCode {
    noodle_cli::Noodle::new().main()
}
