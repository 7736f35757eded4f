//! What is lent as descriptors: a running command, or a channel to a companion.

use std::{
    io,
    net::Shutdown,
    os::fd::OwnedFd,
    pin::Pin,
    task::{Context, Poll},
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf},
    net::{UnixStream, unix::pipe},
};

use crate::hosting::Parcel;

/// A running command.
#[derive(Debug)]
pub struct Process {
    /// Its input. Dropping this closes it, unless it is a terminal.
    pub stdin: pipe::Sender,
    /// Its output. A terminal's ends with an error, not with 0 bytes.
    pub stdout: pipe::Receiver,
    /// Its standard error.
    pub stderr: pipe::Receiver,
    /// Its life.
    pub control: Control,
}

/// Dropping it ends a command that is still running, with all that it started.
#[derive(Debug)]
pub struct Control(Channel);

/// A stream of bytes between a tool and a companion. The host cuts it when the bot loses the resource.
#[derive(Debug)]
pub struct Channel {
    stream: UnixStream,
    /// The host has a copy of the socket, so closing ours would tell the other end nothing.
    closer: std::os::unix::net::UnixStream,
}

impl Process {
    pub(super) fn new(parcel: Parcel) -> io::Result<Self> {
        let [control, stdin, stdout, stderr] = descriptors(parcel)?;
        Ok(Self {
            control: Control(Channel::new(control)?),
            stdin: pipe::Sender::from_owned_fd_unchecked(stdin)?,
            stdout: pipe::Receiver::from_owned_fd_unchecked(stdout)?,
            stderr: pipe::Receiver::from_owned_fd_unchecked(stderr)?,
        })
    }
}

impl Control {
    /// Waits for its exit status, which comes once. It can be dropped and called again.
    ///
    /// # Errors
    /// When the host ended it, or its machine has stopped.
    pub async fn wait(&mut self) -> io::Result<u8> {
        let ended = |_| io::Error::other("The command was ended from outside: its machine has stopped.");
        self.0.read_u8().await.map_err(ended)
    }

    /// Changes the size of its terminal.
    ///
    /// # Errors
    /// When it has ended.
    pub async fn resize(&mut self, rows: u16, columns: u16) -> io::Result<()> {
        self.0.write_all([rows, columns].map(u16::to_be_bytes).as_flattened()).await
    }
}

impl Channel {
    /// Takes a connected socket.
    ///
    /// # Errors
    /// When it is not one.
    pub fn new(socket: OwnedFd) -> io::Result<Self> {
        let closer = std::os::unix::net::UnixStream::from(socket);
        closer.set_nonblocking(true)?;
        Ok(Self { stream: UnixStream::from_std(closer.try_clone()?)?, closer })
    }

    fn stream(self: Pin<&mut Self>) -> Pin<&mut UnixStream> {
        Pin::new(&mut self.get_mut().stream)
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        let _ = self.closer.shutdown(Shutdown::Both);
    }
}

impl AsyncRead for Channel {
    fn poll_read(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.stream().poll_read(task, into)
    }
}

impl AsyncWrite for Channel {
    fn poll_write(self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.stream().poll_write(task, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream().poll_flush(task)
    }

    fn poll_shutdown(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream().poll_shutdown(task)
    }
}

pub(super) fn descriptors<const N: usize>(parcel: Parcel) -> io::Result<[OwnedFd; N]> {
    parcel
        .descriptors
        .try_into()
        .map_err(|_| io::Error::other("The host lent something else than was asked."))
}
