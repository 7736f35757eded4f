//! A call to a trivial tool: in the library, and over stdio beside unchecked rmcp.

use std::process::Command;

use noodle_broker::{Broker, Catalog, MemoryHost, Profile};
use serde_json::json;

use crate::{
    Project,
    client::Client,
    program,
    timing::{race, row, time},
};

pub fn run() {
    let (bot, host) = ("coder".parse().unwrap(), MemoryHost::new());
    host.set(&bot, Profile::default().assign("room", ["lobby"]));
    let broker = Broker::new(host, Catalog::builder().provider(noodle_examples::Greeter).build().unwrap());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let mut call = || {
        assert!(
            !runtime
                .block_on(broker.call(&bot, "greeter/greet", json!({"room": "lobby", "name": "Ada"})))
                .is_error
        )
    };
    println!("| checked call, in the library | {} | | |", time(race(51, 2000, [&mut call])[0]));

    let projects = ["", "[record]\nenabled = false"]
        .map(|more| Project::new(None, &format!("assigned.room = ['lobby']\n{more}")));
    let [mut on, mut off] =
        projects.each_ref().map(|project| Client::start(&mut project.command("bench", &["serve"])));
    let mut peer = Client::start(&mut Command::new(program("unchecked")));
    // A batch is longer than the record's delay, so the writing of the record is in the time.
    for (size, name, batch) in [("", "Ada".to_owned(), 3000), (", 1 MiB argument", "a".repeat(1 << 20), 20)] {
        let arguments = json!({"room": "lobby", "name": name});
        let [mut on, mut off, mut peer] = [&mut on, &mut off, &mut peer]
            .map(|client| client.caller("greeter__greet", &arguments, "in lobby!"));
        let [on, off, peer] = race(31, batch, [&mut on, &mut off, &mut peer]);
        row(&format!("checked call over stdio{size}"), on, ("unchecked rmcp", peer), Some(1.15));
        row(&format!("checked call with the record on{size}"), on, ("the record off", off), Some(1.25));
    }
}
