//! `noodle`, with three more providers: `cargo run --example serve -- tool greeter`.

fn main() -> std::process::ExitCode {
    noodle_cli::Noodle::new()
        .provider(noodle_examples::Greeter)
        .provider(noodle_examples::Studio)
        .provider(noodle_examples::project())
        .main()
}
