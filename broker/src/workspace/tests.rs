//! Guards that depend on how a name is spelled, or on what is in the folder when it opens.

use std::os::unix::fs::symlink;

use noodle::hosting::FsAction;
use noodle_schemas::{Access, RefusalCode};

use super::{Workspace, explain};

#[test]
fn a_letter_matches_in_any_case_wherever_it_stands() {
    let folder = tempfile::tempdir().unwrap();
    // In lower case, this sigma is another letter at the end of a word.
    let workspace = Workspace::open(&folder).unwrap().hiding(["ΚΩΔΙΚΟΣ.*", "*Σ"]).unwrap();
    for path in ["ΚΩΔΙΚΟΣ.txt", "κωδικος.txt", "ΟΔΟΣ", "οδος"] {
        assert_eq!(workspace.resolve(path, Access::Read).map_err(|own| own.code), Err(RefusalCode::Hidden));
    }
}

#[test]
fn the_hooks_folder_is_protected_however_gits_configuration_is_written() {
    let configurations: [&[u8]; 6] = [
        b"[user]\n\tname = Andr\xe9\n[core]\n\thooksPath = my/hooks\n",
        b"[core] hooksPath = my/hooks\n",
        b"[core]\r\n\thooksPath = my/hooks ; for the team\r\n",
        b"[core]\n\thooksPath = my/hooks# the team's\n",
        b"[core]\n\thooksPath = \"my/hooks\"\n",
        b"[core]\n\thooksPath = my/\\\nhooks\n",
    ];
    let open = configurations.into_iter().filter(|configuration| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join(".git")).unwrap();
        std::fs::write(folder.path().join(".git/config"), configuration).unwrap();
        Workspace::open(&folder).unwrap().resolve("my/hooks/pre-commit", Access::Write).is_ok()
    });
    assert_eq!(Vec::from_iter(open.map(String::from_utf8_lossy)), [""; 0]);
}

#[test]
fn a_link_in_the_place_of_a_guarded_folder_stays() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("app/data")).unwrap();
    for (link, target) in [("secrets", "app/data"), ("other", "app"), ("app/config", "data")] {
        symlink(target, folder.path().join(link)).unwrap();
    }
    let workspace = || Workspace::open(&folder).unwrap();
    let delete = |workspace: Workspace, path| {
        workspace.fs(FsAction::Delete, path, &[]).map(drop).map_err(|error| explain(path, &error).code)
    };
    assert_eq!(delete(workspace().hiding(["secrets/"]).unwrap(), "secrets"), Err(RefusalCode::Hidden));
    assert_eq!(delete(workspace().protecting(["config/"]).unwrap(), "app"), Err(RefusalCode::Protected));
    assert_eq!(delete(workspace().hiding(["secrets/"]).unwrap(), "other"), Ok(()));
}

#[test]
fn a_link_on_the_way_to_a_guarded_path_stays() {
    let folder = tempfile::tempdir().unwrap();
    for inner in [".git/hooks", "team/hooks", "team/bin", "app"] {
        std::fs::create_dir_all(folder.path().join(inner)).unwrap();
    }
    std::fs::write(folder.path().join(".git/config"), "[core]\nhooksPath = hooks\nfsmonitor = ./watch")
        .unwrap();
    let links = [
        ("hooks", "team/hooks"),
        (".git/hooks/pre-commit", "../../app/bin/lint"),
        ("app/bin", "../team/bin"),
        (".env", "settings"),
        ("settings", "team/settings"),
        ("watch", "/usr/bin/true"),
        ("other", "team"),
    ];
    links.into_iter().for_each(|(link, target)| symlink(target, folder.path().join(link)).unwrap());
    let workspace = Workspace::open(&folder).unwrap();
    let deleted = ["hooks", "app/bin", "app", "settings", "watch", "other"]
        .into_iter()
        .filter(|path| workspace.fs(FsAction::Delete, path, &[]).is_ok());
    assert_eq!(Vec::from_iter(deleted), ["other"]);
}
