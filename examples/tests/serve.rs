//! The example that serves an author's own providers, as a program.

use std::process::Command;

#[test]
fn an_authors_main_is_the_whole_program_with_their_provider_in_it() {
    // `cargo test` builds the examples beside the folder of the tests.
    let program = std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples").join("serve");
    let project = tempfile::tempdir().unwrap();
    let run = |words: &str| {
        let output = Command::new(&program).args(words.split(' ')).current_dir(&project).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(run("init").0, 0);
    assert_eq!(run("tool greeter greet --room lobby --name Ada").0, 1);
    assert_eq!(run("assign coder room lobby").0, 0);
    // No `messenger` lies beside it, so the program stands in for one.
    let greeted = run("run -- messenger tool greeter greet --room lobby --name Ada");
    assert_eq!(greeted, (0, "Hello, Ada, in lobby!\n".into()));
}
