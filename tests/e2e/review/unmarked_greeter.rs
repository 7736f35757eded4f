//! The example `Greeter`, after the change in the reviewer's guide.

pub struct Greeter;

#[derive(noodle::Args, serde::Deserialize)]
struct Greet {
    /// The room to speak in.
    room: String,
    /// Who to greet.
    name: String,
}

/// Greets people in the rooms that you were assigned.
#[noodle::provider]
impl Greeter {
    /// Greet someone in a room.
    #[tool(read_only)]
    async fn greet(&self, Greet { room, name }: Greet) -> String {
        format!("Hello, {name}, in {room}!")
    }
}
