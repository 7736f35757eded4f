//! Standard input and output, without the thread that Tokio would put behind each.

use std::{
    fs::File,
    io,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{fs::FileTypeExt, net},
    },
};

use noodle_broker::{BotId, Broker};
use tokio::net::UnixStream;

/// [`serve`](crate::serve) on this process's standard input and output.
///
/// # Errors
/// When the client does not speak MCP.
pub async fn serve_stdio(broker: Broker, bot: BotId) -> io::Result<()> {
    // Node and Bun give a child sockets, and other clients give it pipes.
    if let Some((input, output)) = socket(io::stdin().as_fd()).zip(socket(io::stdout().as_fd())) {
        input.set_nonblocking(true)?;
        output.set_nonblocking(true)?;
        return crate::serve(broker, bot, UnixStream::from_std(input)?, UnixStream::from_std(output)?).await;
    }
    let (input, output) = rmcp::transport::io::stdio_pipes();
    crate::serve(broker, bot, input, output).await
}

fn socket(descriptor: BorrowedFd<'_>) -> Option<net::UnixStream> {
    let file = File::from(descriptor.try_clone_to_owned().ok()?);
    file.metadata().ok()?.file_type().is_socket().then(|| std::os::fd::OwnedFd::from(file).into())
}
