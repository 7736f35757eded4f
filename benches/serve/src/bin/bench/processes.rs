//! The processes that this one has started, at any depth.

use std::{collections::HashMap, fs};

pub struct Process {
    pub id: u32,
    pub command: String,
}

pub fn descendants() -> Vec<Process> {
    let mut children = HashMap::<u32, Vec<u32>>::new();
    for id in
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
    {
        children.entry(field(id, "PPid:") as u32).or_default().push(id);
    }
    let (mut left, mut found) = (vec![std::process::id()], Vec::new());
    while let Some(parent) = left.pop() {
        for id in children.remove(&parent).unwrap_or_default() {
            let command =
                fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default().replace('\0', " ");
            found.push(Process { id, command });
            left.push(id);
        }
    }
    found
}

/// A number from a process's status, or 0 if it has gone. Sizes are in KiB.
pub fn field(id: u32, name: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
    status
        .lines()
        .find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
        .unwrap_or(0.0)
}

impl Process {
    pub fn descriptors(&self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.id)).map_or(0, Iterator::count)
    }
}
