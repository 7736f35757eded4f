//! `noodle`, with two more providers: `cargo run --example serve -- tool greeter`.

fn main() -> std::process::ExitCode {
    noodle_cli::Noodle::new().provider(noodle_examples::Greeter).provider(noodle_examples::Studio).main()
}
