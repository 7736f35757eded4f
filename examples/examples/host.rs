//! A program that embeds the broker: `cargo run --example host`.

use noodle_broker::{BotId, Broker, Catalog, MemoryHost, json};
use noodle_examples::Greeter;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let host = MemoryHost::new();
    let broker = Broker::new(host.clone(), Catalog::builder().provider(Greeter).build()?);
    let bot: BotId = "porter".parse()?;

    // Assignments can be published at any time, also while calls run.
    host.replace("room", [(bot.clone(), ["lobby"])]);

    for (room, is_refused) in [("lobby", false), ("vault", true)] {
        let result = broker.call(&bot, "greeter/greet", json!({"room": room, "name": "Ada"})).await;
        assert_eq!(result.refusal().is_some(), is_refused);
        println!("{}", result.to_text());
    }
    Ok(())
}

#[test]
fn it_runs() -> Result<(), Box<dyn std::error::Error>> {
    main()
}
