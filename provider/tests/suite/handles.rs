//! Handles come from the broker's arguments and from nowhere else.

use std::{
    collections::HashMap,
    io::{Read, Seek, SeekFrom, Write},
    sync::Arc,
};

use noodle::{
    Access, Arguments, ReadFile, Searchable,
    hosting::{self, Opened},
    json,
};

fn opened() -> Arguments {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(b"abcdef").unwrap();
    let handles = HashMap::from([((Access::Read, "a.txt".into()), Opened::File(Arc::new(file)))]);
    hosting::arguments(Arc::new(json!({"path": "a.txt", "other": "b.txt"})), handles)
}

#[test]
fn a_handle_reaches_a_flattened_field() {
    #[derive(noodle::Args, serde::Deserialize)]
    struct Source {
        #[noodle(file = "read")]
        path: ReadFile,
    }
    #[derive(noodle::Args, serde::Deserialize)]
    struct Call {
        #[serde(flatten)]
        source: Source,
    }
    assert_eq!(opened().parse::<Call>().unwrap().source.path.text().unwrap(), "abcdef");
}

#[test]
fn there_is_no_handle_for_another_path_or_access_or_after_parsing() {
    let arguments = opened();
    assert!(arguments.get::<ReadFile>("/path").is_ok());
    assert!(arguments.get::<ReadFile>("/other").is_err());
    assert!(arguments.get::<Searchable>("/path").is_err());
    let error = serde_json::from_value::<ReadFile>(json!("a.txt")).unwrap_err();
    assert!(error.to_string().contains("comes only from the broker"), "{error}");
}

#[test]
fn clones_of_a_file_read_from_their_own_positions() {
    let mut first = opened().get::<ReadFile>("/path").unwrap();
    let mut second = first.clone();
    first.seek(SeekFrom::End(-2)).unwrap();
    let mut text = String::new();
    first.read_to_string(&mut text).unwrap();
    second.read_to_string(&mut text).unwrap();
    assert_eq!(text, "efabcdef");
    assert!(first.seek(SeekFrom::Current(-7)).is_err());
}
