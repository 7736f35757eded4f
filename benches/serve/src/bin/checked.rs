//! The trivial tool behind the whole of `noodle serve`.

fn main() -> std::process::ExitCode {
    noodle_cli::Noodle::new().provider(noodle_examples::Greeter).main()
}
